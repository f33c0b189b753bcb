"""Finishing runs on Ray. A run's files travel there and back, so no disk is shared."""

import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from rainbow_keras.apex.host import settle_in
from rainbow_keras.experiments.folder import LOCK, RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.running.actors import ACTOR_BYTES
from rainbow_keras.experiments.sweeps.workers import Result, Workers
from rainbow_keras.files import atomic
from rainbow_keras.formats import archive

Files = dict[str, bytes]  # by their paths within a run folder


class RayPool:
    """Each run asks for one CPU and its RAM."""

    def __init__(self, ray: Any, size: int | None, own: dict[str, Any]) -> None:
        self._ray = ray
        self.size = size or max(1, int(sum(n["Resources"].get("CPU", 0) for n in ray.nodes())))
        self._caller = os.getcwd(), list(map(os.path.abspath, sys.path)), cloudpickle.dumps(own)
        # By default, Ray starts a lost task over in silence, and for ever if it ran out of RAM.
        self._task = ray.remote(num_cpus=1, max_retries=0, max_calls=1)(_in_worker)
        self._needs: dict[Path, float] = {}  # bytes, by the folder of runs that differ in seed only
        self._pending: dict[Any, Path] = {}
        self._failed: list[Result] = []
        self._locks = contextlib.ExitStack()

    def start(self, run: Path, recipe: Recipe) -> None:
        ray, task, caller = self._ray, self._task, self._caller
        try:
            self._locks.enter_context(RunFolder(run).locked())
            if run.parent not in self._needs:
                # With no CPU of its own, or it would wait for a whole run to end.
                probe = task.options(num_cpus=0).remote(*caller, _ram_of, recipe)
                self._needs[run.parent] = ray.get(probe)
            sized = task.options(memory=_on_offer(ray, self._needs[run.parent]))
            self._pending[sized.remote(*caller, _finish, _pack(run), recipe.steps)] = run
        except (RuntimeError, ray.exceptions.RayError) as error:
            self._failed.append((run, _cause(error)))

    def next_result(self) -> Result:
        if self._failed:
            return self._failed.pop(0)
        (done,), _ = self._ray.wait(list(self._pending))
        run = self._pending.pop(done)
        try:
            files, failure = self._ray.get(done)
        except self._ray.exceptions.RayError as error:
            return run, _cause(error)
        _unpack(files, run)
        return run, failure

    def close(self) -> None:
        self._locks.close()


def _on_offer(ray: Any, nb_bytes: float) -> int:
    """Ray would wait for ever to grant more RAM than a node has, so ask for all of one at most."""
    nodes = [node["Resources"] for node in ray.nodes() if "CPU" in node["Resources"]]
    return int(min(nb_bytes, max((node["memory"] for node in nodes), default=nb_bytes)))


def _cause(error: Exception) -> str:
    error = getattr(error, "cause", error)  # what the task itself raised
    return str(error).strip().partition("\n")[0] or repr(error)


def _in_worker(folder: str, paths: list[str], own: bytes, work: Callable, *arguments: Any) -> Any:
    settle_in(folder, paths)
    return work(own, *arguments)


def _ram_of(own: bytes, recipe: Recipe) -> float:
    """The bytes that a run takes with its memory full, which its first step shows."""
    from rainbow_keras.experiments.running.building import new_agent, new_env

    objects = pickle.loads(own)
    with new_env(recipe, objects) as env:
        agent = new_agent(recipe, objects, env)
        agent.fit(env, 1, verbose=0)
    return agent.memory.nbytes + (2 + recipe.actors) * ACTOR_BYTES  # a learner takes two's worth


def _finish(own: bytes, files: Files, steps: int) -> tuple[Files, str | None]:
    with tempfile.TemporaryDirectory() as name:
        _unpack(files, Path(name))
        _, failure = Workers(1, 1, own).finish(Path(name), steps)
        return _pack(Path(name)), failure


def _pack(run: Path) -> Files:
    latest = archive.latest(RunFolder(run).checkpoints)
    paths = [path for path in run.iterdir() if path.is_file() and path.name != LOCK]
    paths += [latest] if latest else []
    paths.sort(key=lambda path: path == RunFolder(run).summary)  # last: it marks a run as finished
    return {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, run: Path) -> None:
    RunFolder(run).summary.unlink(missing_ok=True)
    for name, content in files.items():
        if not (run / name).resolve().is_relative_to(run.resolve()):
            raise ValueError(f"The cluster returned a file outside the run folder: {name}")
        with atomic(run / name) as partial:
            partial.write_bytes(content)
