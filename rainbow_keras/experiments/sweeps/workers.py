"""Finishing run folders in child processes, so that a crash in one cannot touch another."""

import contextlib
import os
import platform
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import cloudpickle

from rainbow_keras.apex.host import THREAD_LIMITS
from rainbow_keras.experiments.folder import nb_cores
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.messages import ERROR_PREFIX

Result = tuple[Path, str | None]  # a run folder, and why it failed if it did

_SECONDS_TO_SAVE = 300


class Workers:
    """Children that each resume one run, and share this machine's cores, RAM and GPU."""

    def __init__(self, nb_threads: int, nb_jobs: int, own: bytes) -> None:
        limits = dict.fromkeys(THREAD_LIMITS, str(nb_threads))
        limits["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # or the first job takes all of its memory
        if nb_jobs > 1:
            from rainbow_keras.memory import ram  # loads numba, which `--help` need not wait for

            limits[ram.RAM_SHARE] = str(ram.available_bytes() // nb_jobs)
        self._environment = limits | dict(os.environ)
        # The caller's own modules too, since an id like "my_envs:Maze-v0" imports one.
        self._environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._own = own
        self._children: list[subprocess.Popen[bytes]] = []

    def finish(self, run: Path, steps: int) -> Result:
        command = [sys.executable, "-P", "-m", f"{__package__}.job", str(run), str(steps)]
        # Straight to the file: a pipe would take the child down if this process were killed.
        with (run / "log.txt").open("ab+") as log:
            start = log.tell()
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            child = subprocess.Popen(command, env=self._environment, **pipes)
            self._children.append(child)
            child.communicate(self._own)
            log.seek(start)
            output = log.read().decode(errors="replace")
        if child.returncode == 0:
            return run, None
        _, found, cause = output.rpartition(ERROR_PREFIX)
        return run, cause.strip() if found else f"its process ended with code {child.returncode}"

    def stop(self) -> None:
        """Each child saves a checkpoint before it goes."""
        for child in self._children:
            if platform.system() == "Windows":  # terminate() kills there; Ctrl-C reached it too
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_SECONDS_TO_SAVE)
            child.terminate()


class LocalPool:
    """Runs wait their turn, and `size` of them go at a time."""

    def __init__(self, size: int, own: dict[str, Any]) -> None:
        self.size, self._threads = size, ThreadPoolExecutor(size)
        self._workers = Workers(max(1, nb_cores() // size), size, cloudpickle.dumps(own))
        self._pending: list[Future[Result]] = []

    def start(self, run: Path, recipe: Recipe) -> None:
        self._pending.append(self._threads.submit(self._workers.finish, run, recipe.steps))

    def next_result(self) -> Result:
        self._pending.remove(done := next(as_completed(self._pending)))
        return done.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.stop()
        self._threads.shutdown()
