"""Connecting to a Ray cluster, or starting a private one. Sweeps do so too."""

import atexit
import contextlib
import importlib.util
import os
import shutil
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rainbow_keras.envs.variables import variables

LOCAL = "local"
USERS_HOME = "RAINBOW_KERAS_USERS_HOME"  # set in the processes of a private Ray


def require_ray() -> None:
    if importlib.util.find_spec("ray") is None:
        raise ImportError("Ray is not installed. In the checkout, run: pip install '.[ray]'")


@contextlib.contextmanager
def connected(address: str, nb_cpus: int | None) -> Iterator[Any]:
    """Yields the `ray` module. `nb_cpus` is for a private instance."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]  # the caller's own connection
        return
    empty = tempfile.mkdtemp(prefix="rainbow-keras-ray-")
    atexit.register(shutil.rmtree, empty, ignore_errors=True)
    changes = _private_environment(empty) if address == LOCAL else {}
    # Under `uv run`, Ray would upload the working folder, and start its workers through uv.
    with variables(changes | {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}):
        import ray

        # Ray remembers its access token, but each private instance has its own, as a cluster does.
        core: Any = ray._raylet  # its type stubs lack the loader
        core.AuthenticationTokenLoader.instance().reset_cache()
        options: dict[str, Any] = {"logging_level": "ERROR", "log_to_driver": False}
        if address == LOCAL:
            if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
                raise RuntimeError(
                    "Ray was imported before it could be confined to this machine. Import it "
                    "later, or call ray.init() yourself."
                )
            options |= {"include_dashboard": False, "num_cpus": nb_cpus}
        # Ray's workers would import from the working folder, which may hold what someone sent.
        with contextlib.chdir(empty), _sigterm_kept():
            ray.init(address, **options)
    try:
        yield ray
    finally:
        with _sigterm_kept():
            ray.shutdown()


@contextlib.contextmanager
def _sigterm_kept() -> Iterator[None]:
    """Ray's own handler would end the process without a checkpoint."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)


def _private_environment(home: str) -> dict[str, str]:
    """Keeps a Ray that we start on loopback, and from contacting any other address."""
    # Ray asks cloud metadata servers where it is, even with usage reporting off, unless it finds
    # this file in the home folder. Its processes get a home of their own that has one.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        USERS_HOME: str(Path.home()),
        "HOME": home,
        "USERPROFILE": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # by default its workers yield to every other process
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, what makes Ray use loopback
    }
