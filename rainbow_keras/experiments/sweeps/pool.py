"""Getting many run folders ready, and finishing them here or on Ray."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from rainbow_keras.apex.connection import connected, require_ray
from rainbow_keras.experiments.folder import RunFolder, nb_cores
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.ray_cluster import RayPool
from rainbow_keras.experiments.sweeps.workers import LocalPool, Result
from rainbow_keras.figures import in_brief


class Pool(Protocol):
    size: int  # how many runs keep it busy

    def start(self, run: Path, recipe: Recipe) -> None: ...

    def next_result(self) -> Result:
        """Waits for any one of the started runs."""


@contextlib.contextmanager
def open_pool(ray: str | None, jobs: int | None, nb_runs: int, own: Any) -> Iterator[Pool]:
    """`ray` is a cluster's address, "local", or None for processes on this machine."""
    if ray is None:
        with contextlib.closing(LocalPool(min(jobs or nb_cores(), nb_runs), own)) as local:
            yield local
    else:
        with connected(ray, jobs) as module, contextlib.closing(RayPool(module, jobs, own)) as pool:
            yield pool


def require_usable(recipes: dict[Path, Recipe], ray: str | None, own: dict[str, Any]) -> None:
    if ray is not None:
        require_ray()
    for run, recipe in recipes.items():
        _require_compatible(RunFolder(run), recipe)
    if ray is None and "env" not in own:  # a cluster may have envs that this machine lacks
        _require_envs(recipes)


def unfinished(recipes: dict[Path, Recipe]) -> dict[Path, Recipe]:
    """Creates the folders that are missing."""
    for run, recipe in recipes.items():
        if not (folder := RunFolder(run)).manifest.exists():
            with folder.locked():
                folder.require_free(overwrite=False)
                folder.create(recipe)
    return {run: each for run, each in recipes.items() if not RunFolder(run).is_finished(each)}


def finish_all(pool: Pool, recipes: dict[Path, Recipe], verbose: int) -> dict[Path, str | None]:
    """For each run, None or why it failed."""
    for run, recipe in recipes.items():
        pool.start(run, recipe)
    results = {}
    for run, failure in (pool.next_result() for _ in recipes):
        results[run] = failure
        if verbose:
            print(f"{run}: {outcome(run, failure)}", flush=True)
    return results


def outcome(run: Path, failure: str | None) -> str:
    if failure is not None:
        return f"FAILED: {failure}"
    summary = RunFolder(run).read_summary()
    if "pruned" in summary:
        return f"pruned at step {summary['steps']:,}"
    score = f"test score {in_brief(summary['test']['mean'])}" if summary["test"] else "finished"
    return (
        " ".join([f"{score}.", *found])
        if (found := summary.get("findings", {}).values())
        else score
    )


def _require_compatible(folder: RunFolder, recipe: Recipe) -> None:
    """A sweep may take its runs further, but must never mix two experiments in one folder."""
    if not folder.manifest.exists():
        folder.require_free(overwrite=False)
        return
    old, new = folder.recipe().flat(), recipe.flat()
    for key in sorted((old.keys() | new.keys()) - {"steps"}):
        if old.get(key) != new.get(key):
            raise FileExistsError(
                f"{folder.path} holds a run with {key}={old.get(key, 'its default')}, not "
                f"{new.get(key, 'its default')}. Choose another folder."
            )


def _require_envs(recipes: dict[Path, Recipe]) -> None:
    """A wrong id shared by every run is a mistake in the command, and should create no folders."""
    from rainbow_keras.envs.atari import rom_name
    from rainbow_keras.envs.make import make_env, refuse_running_statistics

    first, *rest = recipes.values()
    if any(recipe.env != first.env for recipe in rest):
        return
    if first.emulator is None:
        with make_env(first.env, wrappers=first.wrappers, **first.env_arguments) as env:
            refuse_running_statistics(env)
    else:
        rom_name(first.env)
