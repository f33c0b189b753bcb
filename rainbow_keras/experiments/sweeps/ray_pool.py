"""Training runs on Ray. A run's files travel there and back, so no disk is shared.

Each new checkpoint is sent back at once, so a sweep that is stopped can go on from there.
"""

import concurrent.futures
import contextlib
import os
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cloudpickle

from rainbow_keras.apex.connection import module_paths
from rainbow_keras.apex.host import prepare_worker
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.running.actors import ACTOR_BYTES
from rainbow_keras.experiments.sweeps.transfer import Files, pack, unpack
from rainbow_keras.experiments.sweeps.workers import Result, Workers
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Settings

_LEARNER_BYTES = 2 * ACTOR_BYTES  # without its replay memory
_POLL_SECONDS = 1.0  # between a worker's looks for a new checkpoint


class _Caller(NamedTuple):
    """What a worker takes over from the sweep's own process."""

    working_folder: str
    module_paths: list[str]
    pickled_own: bytes  # the user's objects, which may need those modules to be unpickled


class _Progress(NamedTuple):
    """What a worker sends back after each checkpoint, and when its run ends."""

    files: Files
    has_ended: bool = False
    failure: str | None = None


class RayPool:
    """A `Pool` in which each run is a Ray task that asks for one CPU and for its RAM."""

    def __init__(self, ray: ModuleType, size: int | None, own: Settings) -> None:
        self._ray = ray
        nb_cpus = sum(node["Resources"].get("CPU", 0) for node in ray.nodes())
        self.size = size or max(1, int(nb_cpus))
        self._caller = _Caller(os.getcwd(), module_paths(), cloudpickle.dumps(own))
        # By default, Ray starts a lost task over in silence, and for ever if it ran out of RAM.
        as_task = ray.remote(max_retries=0, max_calls=1)
        self._measure_task = as_task(_measure_ram_in_worker)
        self._train_task = as_task(_train_in_worker)
        self._ram_by_variant: dict[Path, float] = {}
        self._pending: dict[Iterator[object], Path] = {}  # by each task's stream of `_Progress`
        self._failed_to_start: list[Result] = []
        self._locks = contextlib.ExitStack()

    def start(self, run: Path, recipe: Recipe) -> None:
        try:
            self._locks.enter_context(RunFolder(run).locked())
            task = self._train_task.options(num_cpus=1, memory=self._ram_to_ask(run, recipe))
            self._pending[task.remote(self._caller, pack(run), recipe.steps)] = run
        except (RuntimeError, self._ray.exceptions.RayError) as error:
            self._failed_to_start.append(Result(run, _cause(error)))

    def next_result(self) -> Result:
        if self._failed_to_start:
            return self._failed_to_start.pop(0)
        while True:
            ready, _ = self._ray.wait(list(self._pending))
            stream = ready[0]
            run = self._pending[stream]
            try:
                progress = self._ray.get(next(stream))
            except self._ray.exceptions.RayError as error:
                del self._pending[stream]
                return Result(run, _cause(error))
            unpack(progress.files, run)
            if progress.has_ended:
                del self._pending[stream]
                return Result(run, progress.failure)

    def close(self) -> None:
        """Cancels the runs under way. Their folders stay at their last checkpoints."""
        self._locks.close()
        for stream in self._pending:
            self._ray.cancel(stream)

    def _ram_to_ask(self, run: Path, recipe: Recipe) -> int:
        variant = run.parent  # its runs differ only in their seed, and need the same RAM
        if variant not in self._ram_by_variant:
            # The task takes no CPU, or it would wait for a whole run to end.
            task = self._measure_task.options(num_cpus=0)
            self._ram_by_variant[variant] = self._ray.get(task.remote(self._caller, recipe))
        needed = self._ram_by_variant[variant]
        # Ray would wait for ever to grant more RAM than any node has.
        nodes = [node["Resources"] for node in self._ray.nodes() if "CPU" in node["Resources"]]
        largest = max((node["memory"] for node in nodes), default=needed)
        return int(min(needed, largest))


def _cause(error: Exception) -> str:
    """The first line of the error that the task itself raised, or else of Ray's."""
    error = getattr(error, "cause", error)
    first_line = str(error).strip().partition("\n")[0]
    return first_line or repr(error)


def _train_in_worker(caller: _Caller, files: Files, steps: int) -> Iterator[_Progress]:
    prepare_worker(caller.working_folder, caller.module_paths)
    workers = Workers(nb_threads=1, nb_jobs=1, pickled_own=caller.pickled_own)
    with tempfile.TemporaryDirectory() as name, concurrent.futures.ThreadPoolExecutor(1) as thread:
        run = Path(name)
        unpack(files, run)
        last_sent = _checkpoint_step(run)
        training = thread.submit(workers.finish, run, steps)
        try:
            while not concurrent.futures.wait([training], _POLL_SECONDS).done:
                step = _checkpoint_step(run)
                if step == last_sent:
                    continue
                # The run goes on while we read. If it saves again meanwhile, its log may not
                # match the checkpoint, or a file may be gone, so we leave it to the next look.
                with contextlib.suppress(FileNotFoundError):
                    files = pack(run)
                    if _checkpoint_step(run) == step:
                        last_sent = step
                        yield _Progress(files)
        finally:
            workers.stop()  # in case the task was cancelled
        last = _Progress(pack(run), has_ended=True, failure=training.result().failure)
    yield last


def _checkpoint_step(run: Path) -> int:
    return max(archive.numbered(RunFolder(run).checkpoints), default=0)


def _measure_ram_in_worker(caller: _Caller, recipe: Recipe) -> float:
    """The bytes that a run takes once its replay memory is full."""
    prepare_worker(caller.working_folder, caller.module_paths)
    from rainbow_keras.experiments.running.building import new_agent, new_env

    own = pickle.loads(caller.pickled_own)
    with new_env(recipe, own) as env:
        agent = new_agent(recipe, own, env)
        agent.fit(env, 1, verbose=0)  # the memory allocates its arrays at the first step
    return agent.memory.nbytes + _LEARNER_BYTES + recipe.actors * ACTOR_BYTES
