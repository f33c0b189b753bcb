"""TensorFlow's switches, which it reads from the environment once, as it loads."""

import os
import sys

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_OUR_OFF = "false"  # users write 0, so their choice can be told from ours, in child processes too


def quieten_tensorflow() -> None:
    """Hides its start-up notes, and those of oneDNN, which it turns on by itself on some CPUs."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, _OUR_OFF)


def uses_onednn() -> bool:
    return os.environ.get(_ONEDNN) == "1"


def prefer_onednn() -> None:
    """Intel's kernels make convolutions quicker on an x86 CPU. A user's own choice stands."""
    if os.environ.get(_ONEDNN) == _OUR_OFF and "tensorflow" not in sys.modules:
        os.environ[_ONEDNN] = "1"
