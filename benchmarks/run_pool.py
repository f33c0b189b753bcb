"""Many runs of the small tasks, one per core. Each leaves a file, and is not run again."""

import argparse
import dataclasses
import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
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
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for index in range(nb_processes):
        cores.put(index)
    with ProcessPoolExecutor(nb_processes, context, _pin, (cores,)) as pool:
        futures = [pool.submit(_finish_one, job, out, nb_processes == 1) for job in jobs]
        return [future.result() for future in futures]


def _pin(cores: Any) -> None:
    """XLA hands each call to a second thread, which is far cheaper on the same core."""
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {allowed[cores.get() % len(allowed)]})


def _finish_one(job: Job, out: Path, timed: bool) -> dict[str, Any]:
    path = out / job.variant.replace(" ", "-") / f"{job.task}-{job.steps}-seed-{job.seed}.json"
    if not path.exists():
        task = TASKS[job.task]
        task = dataclasses.replace(task, test_episodes=job.test_episodes or task.test_episodes)
        result = job._asdict() | run(task, job.seed, job.steps, job.nb_envs, job.changes)
        with atomic(path) as partial:
            partial.write_text(json.dumps(result | ({} if timed else {"cpu_seconds": None})) + "\n")
        print(f"{path}: {result['score']:.2f}", flush=True)
    return json.loads(path.read_text())
