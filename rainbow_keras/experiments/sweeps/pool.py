"""A pool trains many runs at a time, on this machine or on Ray."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from rainbow_keras.apex.connection import connected
from rainbow_keras.experiments.folder import RunFolder, nb_cores
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.local_pool import LocalPool
from rainbow_keras.experiments.sweeps.ray_pool import RayPool
from rainbow_keras.experiments.sweeps.workers import Result
from rainbow_keras.figures import in_brief
from rainbow_keras.type_aliases import Settings


class Pool(Protocol):
    size: int  # how many runs it trains at a time

    def start(self, run: Path, recipe: Recipe) -> None:
        """Queues a run folder that exists, to be trained up to the recipe's steps."""

    def next_result(self) -> Result:
        """Waits until one of the started runs ends."""


@contextlib.contextmanager
def open_pool(ray: str | None, jobs: int | None, nb_runs: int, own: Settings) -> Iterator[Pool]:
    """Yields a pool, and afterwards stops the runs that are still training.

    Args:
        ray: a cluster's address, "local", or None for processes on this machine.
        jobs: how many runs train at a time, or None for one per core.
        nb_runs: the most runs that will be started at once.
        own: the user's env function, processor and torso, if any.
    """
    if ray is None:
        size = min(jobs or nb_cores(), nb_runs)
        with contextlib.closing(LocalPool(size, own)) as local_pool:
            yield local_pool
    else:
        with connected(ray, jobs) as module, contextlib.closing(RayPool(module, jobs, own)) as pool:
            yield pool


def finish_all(pool: Pool, recipes: dict[Path, Recipe], verbose: int) -> dict[Path, str | None]:
    """Trains these runs, and returns for each None or why it failed."""
    for run, recipe in recipes.items():
        pool.start(run, recipe)
    failures = {}
    for _ in recipes:
        run, failure = pool.next_result()
        failures[run] = failure
        if verbose:
            print(f"{run}: {describe_outcome(run, failure)}", flush=True)
    return failures


def describe_outcome(run: Path, failure: str | None) -> str:
    """How a run ended, with what its diagnosis found."""
    if failure is not None:
        return f"FAILED: {failure}"
    summary = RunFolder(run).read_summary()
    if "pruned" in summary:
        return f"pruned at step {summary['steps']:,}"
    outcome = f"test score {in_brief(summary['test']['mean'])}" if summary["test"] else "finished"
    if "unit" in summary["test"]:
        outcome += f" {summary['test']['unit']}"
    findings = " ".join(summary.get("findings", {}).values())
    return f"{outcome}. {findings}" if findings else outcome
