"""Training runs on Ray. A run's files travel there and back, so no disk is shared."""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Callable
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
from rainbow_keras.type_aliases import Settings

_LEARNER_BYTES = 2 * ACTOR_BYTES  # without its replay memory


class _Caller(NamedTuple):
    """What a worker takes over from the sweep's own process."""

    working_folder: str
    module_paths: list[str]
    pickled_own: bytes  # the user's objects, which may need those modules to be unpickled


class RayPool:
    """A `Pool` in which each run is a Ray task that asks for one CPU and for its RAM."""

    def __init__(self, ray: ModuleType, size: int | None, own: Settings) -> None:
        self._ray = ray
        nb_cpus = sum(node["Resources"].get("CPU", 0) for node in ray.nodes())
        self.size = size or max(1, int(nb_cpus))
        self._caller = _Caller(os.getcwd(), module_paths(), cloudpickle.dumps(own))
        # By default, Ray starts a lost task over in silence, and for ever if it ran out of RAM.
        as_task = ray.remote(max_retries=0, max_calls=1)
        self._call_task = as_task(_call_in_worker)
        self._train_task = as_task(_train_in_worker)
        self._ram_by_variant: dict[Path, float] = {}
        self._pending: dict[object, Path] = {}  # by Ray's reference to the task's result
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
        ready, _ = self._ray.wait(list(self._pending))
        run = self._pending.pop(ready[0])
        try:
            files, failure = self._ray.get(ready[0])
        except self._ray.exceptions.RayError as error:
            return Result(run, _cause(error))
        unpack(files, run)
        return Result(run, failure)

    def close(self) -> None:
        self._locks.close()

    def _ram_to_ask(self, run: Path, recipe: Recipe) -> int:
        variant = run.parent  # its runs differ only in their seed, and need the same RAM
        if variant not in self._ram_by_variant:
            # The task takes no CPU, or it would wait for a whole run to end.
            task = self._call_task.options(num_cpus=0)
            answer = task.remote(self._caller, _ram_of_full_run, recipe)
            self._ram_by_variant[variant] = self._ray.get(answer)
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


def _call_in_worker(
    caller: _Caller, function: Callable[[Recipe, Settings], object], recipe: Recipe
) -> object:
    prepare_worker(caller.working_folder, caller.module_paths)
    return function(recipe, pickle.loads(caller.pickled_own))


def _train_in_worker(caller: _Caller, files: Files, steps: int) -> tuple[Files, str | None]:
    """Returns the run's files afterwards, and why it failed if it did."""
    prepare_worker(caller.working_folder, caller.module_paths)
    with tempfile.TemporaryDirectory() as name:
        run = Path(name)
        unpack(files, run)
        workers = Workers(nb_threads=1, nb_jobs=1, pickled_own=caller.pickled_own)
        _, failure = workers.finish(run, steps)
        return pack(run), failure


def _ram_of_full_run(recipe: Recipe, own: Settings) -> float:
    """The bytes that a run takes once its replay memory is full."""
    from rainbow_keras.experiments.running.building import new_agent, new_env

    with new_env(recipe, own) as env:
        agent = new_agent(recipe, own, env)
        agent.fit(env, 1, verbose=0)  # the memory allocates its arrays at the first step
    return agent.memory.nbytes + _LEARNER_BYTES + recipe.actors * ACTOR_BYTES
