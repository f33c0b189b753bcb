"""Training run folders in child processes, so that a crash in one cannot touch another."""

import contextlib
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rainbow_keras.apex.connection import module_paths
from rainbow_keras.apex.host import THREAD_LIMITS
from rainbow_keras.messages import ERROR_PREFIX

_SECONDS_TO_SAVE = 300


class Result(NamedTuple):
    run: Path
    failure: str | None  # why the run failed, or None if it finished


class Workers:
    """Child processes that each resume one run, and share this machine's cores, RAM and GPU.

    Args:
        nb_threads: the threads of each child.
        nb_jobs: how many children will run at a time.
        pickled_own: the user's env function, processor and torso.
    """

    def __init__(self, nb_threads: int, nb_jobs: int, pickled_own: bytes) -> None:
        limits = dict.fromkeys(THREAD_LIMITS, str(nb_threads))
        # Without this, the first child would take all of the GPU's memory.
        limits["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
        if nb_jobs > 1:
            from rainbow_keras.memory import ram  # loads numba, which `--help` need not wait for

            limits[ram.RAM_SHARE] = str(ram.available_bytes() // nb_jobs)
        self._environment = limits | dict(os.environ)
        # A child needs the caller's modules, because an id like "my_envs:Maze-v0" imports one.
        self._environment["PYTHONPATH"] = os.pathsep.join(module_paths())
        self._pickled_own = pickled_own
        self._children: list[subprocess.Popen[bytes]] = []

    def finish(self, run: Path, steps: int) -> Result:
        """Trains a run up to `steps` in a new child, and waits for it."""
        command = [sys.executable, "-P", "-m", f"{__package__}.job", str(run), str(steps)]
        # The child writes to a file, because a pipe would end it if this process were killed.
        with (run / "log.txt").open("ab+") as log:
            start_of_output = log.tell()
            child = subprocess.Popen(
                command, env=self._environment, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
            self._children.append(child)
            child.communicate(self._pickled_own)
            log.seek(start_of_output)
            output = log.read().decode(errors="replace")
        if child.returncode == 0:
            return Result(run, None)
        if ERROR_PREFIX in output:
            last_error = output.rpartition(ERROR_PREFIX)[2]
            return Result(run, last_error.strip())
        return Result(run, f"its process ended with code {child.returncode}")

    def stop(self) -> None:
        """Asks each child to save a checkpoint and end."""
        for child in self._children:
            # On Windows, terminate() kills at once. Ctrl-C has reached the child too, so we wait.
            if platform.system() == "Windows":
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_SECONDS_TO_SAVE)
            child.terminate()
