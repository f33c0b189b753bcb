"""Many runs of the small tasks, one per core. Each adds a line to runs.jsonl, and runs once."""

import argparse
import dataclasses
import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

from small_tasks import TASKS, run

from rainbow_keras.files import atomic


class Job(NamedTuple):
    variant: str
    task: str
    seed: int
    steps: int
    nb_envs: int
    changes: dict[str, Any]
    test_episodes: int | None = None  # in place of the task's


def add_arguments(
    parser: argparse.ArgumentParser, tasks: list[str], out: str
) -> Callable[..., Any]:
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=tasks, metavar="TASK")
    parser.add_argument("--jobs", type=int, default=2, help="with 1, CPU time is recorded")
    parser.add_argument("--out", type=Path, default=Path(out))
    return parser.add_argument


def finish(jobs: list[Job], out: Path, nb_processes: int) -> list[dict[str, Any]]:
    """Each job's result, from the table in `out` if it is there."""
    table = out / "runs.jsonl"
    results = {_key(result): result for result in read_results(out)}
    missing = [job for job in jobs if _key(job._asdict()) not in results]
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for index in range(nb_processes):
        cores.put(index)
    with ProcessPoolExecutor(nb_processes, context, _pin, (cores,)) as pool:
        futures = [pool.submit(_run_one, job, nb_processes == 1) for job in missing]
        # A run that fails is raised last, so that the others are kept.
        for result in (each.result() for each in as_completed(futures) if not each.exception()):
            results[_key(result)] = result
            with atomic(table) as partial:
                partial.write_text("".join(json.dumps(each) + "\n" for each in results.values()))
            print(*_key(result), f"{result['score']:.2f}", flush=True)
        for future in futures:
            future.result()
    return [results[_key(job._asdict())] for job in jobs]


def read_results(out: Path) -> list[dict[str, Any]]:
    table = out / "runs.jsonl"
    return list(map(json.loads, table.read_text().splitlines())) if table.exists() else []


def _key(run: dict[str, Any]) -> tuple[Any, ...]:
    return run["variant"], run["task"], run["steps"], run["seed"]


def _pin(cores: Any) -> None:
    """XLA hands each call to a second thread, which is far cheaper on the same core."""
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {allowed[cores.get() % len(allowed)]})


def _run_one(job: Job, timed: bool) -> dict[str, Any]:
    task = TASKS[job.task]
    task = dataclasses.replace(task, test_episodes=job.test_episodes or task.test_episodes)
    result = job._asdict() | run(task, job.seed, job.steps, job.nb_envs, job.changes)
    return result | ({} if timed else {"cpu_seconds": None})
