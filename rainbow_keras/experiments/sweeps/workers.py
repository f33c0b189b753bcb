"""Finishing run folders in child processes, so that a crash in one cannot touch another."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

Result = tuple[Path, str | None]  # a run folder, and why it failed if it did

_THREAD_LIMITS = ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_ERROR_PREFIX = "rainbow-keras: error: "


class Workers:
    """Children that each resume one run, on `nb_threads` threads."""

    def __init__(self, nb_threads: int) -> None:
        self._environment = dict.fromkeys(_THREAD_LIMITS, str(nb_threads)) | dict(os.environ)
        # The caller's own modules too, since an id like "my_envs:Maze-v0" imports one.
        self._environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._children: list[subprocess.Popen[bytes]] = []

    def finish(self, run: Path, steps: int) -> Result:
        command = [sys.executable, "-m", "rainbow_keras", "resume", str(run), f"--steps={steps}"]
        # Straight to the file: a pipe would take the child down if this process were killed.
        with (run / "log.txt").open("ab+") as log:
            start = log.tell()
            child = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
            self._children.append(child)
            child.wait()
            log.seek(start)
            output = log.read().decode(errors="replace")
        if child.returncode == 0:
            return run, None
        _, found, cause = output.rpartition(_ERROR_PREFIX)
        return run, cause.strip() if found else f"its process ended with code {child.returncode}"

    def stop(self) -> None:
        """Each child saves a checkpoint before it goes."""
        for child in self._children:
            child.terminate()


def finish_locally(runs: dict[Path, int], nb_jobs: int, nb_cores: int) -> Iterator[Result]:
    """Takes each run to its number of steps, and yields results as they come."""
    workers = Workers(max(1, nb_cores // nb_jobs))
    with ThreadPoolExecutor(nb_jobs) as pool:
        try:
            futures = [pool.submit(workers.finish, run, steps) for run, steps in runs.items()]
            yield from (future.result() for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            workers.stop()
