"""Training runs on this machine."""

from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path

import cloudpickle

from rainbow_keras.experiments.folder import nb_cores
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.workers import Result, Workers
from rainbow_keras.type_aliases import Settings


class LocalPool:
    """A `Pool` of `size` threads, each of which waits for one child process at a time."""

    def __init__(self, size: int, own: Settings) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size)
        threads_per_run = max(1, nb_cores() // size)
        self._workers = Workers(threads_per_run, size, cloudpickle.dumps(own))
        self._pending: list[Future[Result]] = []

    def start(self, run: Path, recipe: Recipe) -> None:
        self._pending.append(self._threads.submit(self._workers.finish, run, recipe.steps))

    def next_result(self) -> Result:
        done = next(as_completed(self._pending))
        self._pending.remove(done)
        return done.result()

    def close(self) -> None:
        """Drops the runs that wait for their turn, and lets the others save a checkpoint."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.stop()
        self._threads.shutdown()
