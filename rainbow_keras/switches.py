"""TensorFlow's switches, which it reads from the environment once, as it loads."""

import os
import sys

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
# Users write "0" to turn oneDNN off. We write this, so that a child process can tell who chose.
_OFF_BY_DEFAULT = "false"


def quieten_tensorflow() -> None:
    """Hides its notes at start-up. oneDNN prints one at any log level, so that is turned off."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, _OFF_BY_DEFAULT)


def prefer_onednn() -> None:
    """Asks for oneDNN's quicker convolutions, unless the user has chosen or it is too late."""
    if os.environ.get(_ONEDNN) == _OFF_BY_DEFAULT and "tensorflow" not in sys.modules:
        os.environ[_ONEDNN] = "1"
