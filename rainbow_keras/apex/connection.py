"""Connecting to a Ray cluster, or starting a private one, for actors and for sweeps."""

import atexit
import contextlib
import importlib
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
from types import ModuleType

from rainbow_keras.envs.variables import variables

LOCAL = "local"  # the address that asks for a private Ray
USERS_HOME = "RAINBOW_KERAS_USERS_HOME"  # set in the processes of a private Ray


def require_ray() -> None:
    """Raises an ImportError that says how to install Ray, if it is missing."""
    if importlib.util.find_spec("ray") is None:
        raise ImportError("Ray is not installed. In the checkout, run: pip install '.[ray]'")


@contextlib.contextmanager
def connected(address: str, nb_cpus: int | None) -> Iterator[ModuleType]:
    """Yields the `ray` module, connected. If the caller is connected already, that is kept.

    Args:
        address: a cluster's address, or "local" to start a private Ray on this machine.
        nb_cpus: the CPUs of a private Ray, or None for all of the machine's.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    ray = _connect(address, nb_cpus)
    try:
        yield ray
    finally:
        with _sigterm_handler_kept():
            ray.shutdown()


def private_environment(home: str) -> dict[str, str]:
    """The environment variables that keep a Ray on loopback. It must be imported under them.

    Args:
        home: an empty folder, which becomes the home folder of Ray's processes.
    """
    # Ray asks the clouds' metadata servers where it is, even with usage reporting off, unless it
    # finds this file in the home folder.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        USERS_HOME: str(Path.home()),
        "HOME": home,
        "USERPROFILE": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONPATH": os.pathsep.join(module_paths()),
        "RAY_worker_niceness": "0",  # by default its workers yield to every other process
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this makes Ray use loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # where Ray would say that its reporting is off
        # A cloud machine may set these. The first would replace the counts in `private_options`,
        # and the others are addresses that Ray would contact.
        "RAY_OVERRIDE_RESOURCES": "",
        "TPU_DEVICE_PLUGIN_ADDR": "",
        "RAY_DASHBOARD_AGGREGATOR_AGENT_EVENTS_EXPORT_ADDR": "",
    }


def private_options(ray: ModuleType, nb_cpus: int | None) -> dict[str, object]:
    """The arguments that start a private Ray, with no dashboard and no accelerators.

    Ray probes for each kind of accelerator whose count it is not told, and asks a metadata server
    about any TPU that it finds. We ask Ray for no accelerator. It does not hide a GPU from a task
    that asked for none, so the runs of a sweep still use the machine's GPU.
    """
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError(
            "Ray was imported before it could be confined to this machine. Import it later, or "
            "call ray.init() yourself."
        )
    accelerators = ray._private.accelerators.get_all_accelerator_resource_names()
    return {
        "include_dashboard": False,
        "num_cpus": nb_cpus,
        "num_gpus": 0,
        "resources": dict.fromkeys(accelerators - {"GPU"}, 0),
    }


def module_paths() -> list[str]:
    """`sys.path`, in a form that holds in a process with another working folder."""
    return [os.path.abspath(path) for path in sys.path]


def _connect(address: str, nb_cpus: int | None) -> ModuleType:
    empty_folder = tempfile.mkdtemp(prefix="rainbow-keras-ray-")
    atexit.register(shutil.rmtree, empty_folder, ignore_errors=True)
    # Under `uv run`, Ray would upload the working folder, and start its workers through uv.
    environment = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    if address == LOCAL:
        environment |= private_environment(home=empty_folder)
    with variables(environment):
        ray = importlib.import_module("ray")
        # Ray caches its access token, but each private Ray has a new one.
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
        options = private_options(ray, nb_cpus) if address == LOCAL else {}
        # Ray's workers import from the working folder, which may be a run folder from a stranger.
        with contextlib.chdir(empty_folder), _sigterm_handler_kept():
            ray.init(address, logging_level="ERROR", log_to_driver=False, **options)
    return ray


@contextlib.contextmanager
def _sigterm_handler_kept() -> Iterator[None]:
    """Ray installs a handler of its own, which would end the process without a checkpoint."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)
