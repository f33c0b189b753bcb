"""Many runs of the small tasks, one per core. Each adds a line to runs.jsonl, and runs once."""

import argparse
import dataclasses
import json
import multiprocessing
import multiprocessing.queues
import os
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from small_tasks import TASKS, run

from rainbow_keras.files import atomic
from rainbow_keras.type_aliases import Json


class Job(NamedTuple):
    variant: str
    task: str
    seed: int
    steps: int
    nb_envs: int
    changes: Json
    test_episodes: int | None = None  # in place of the task's


def add_arguments(parser: argparse.ArgumentParser, tasks: list[str], out: str) -> None:
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=tasks, metavar="TASK")
    parser.add_argument("--jobs", type=int, default=2, help="with 1, CPU time is recorded")
    parser.add_argument("--out", type=Path, default=Path(out))


def finish(jobs: list[Job], out: Path, nb_processes: int) -> list[Json]:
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
        for future in as_completed(futures):
            if future.exception():
                continue  # it is raised below, once the other runs are stored
            result = future.result()
            results[_key(result)] = result
            with atomic(table) as partial:
                partial.write_text("".join(json.dumps(each) + "\n" for each in results.values()))
            print(*_key(result), f"{result['score']:.2f}", flush=True)
        for future in futures:
            future.result()
    return [results[_key(job._asdict())] for job in jobs]


def read_results(out: Path) -> list[Json]:
    table = out / "runs.jsonl"
    return list(map(json.loads, table.read_text().splitlines())) if table.exists() else []


def _key(run: Json) -> tuple:
    return run["variant"], run["task"], run["steps"], run["seed"]


def _pin(cores: multiprocessing.queues.Queue) -> None:
    """XLA hands each call to a second thread, which is far cheaper on the same core."""
    if hasattr(os, "sched_setaffinity"):
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {allowed[cores.get() % len(allowed)]})


def _run_one(job: Job, timed: bool) -> Json:
    task = TASKS[job.task]
    task = dataclasses.replace(task, test_episodes=job.test_episodes or task.test_episodes)
    result = job._asdict() | run(task, job.seed, job.steps, job.nb_envs, job.changes)
    if not timed:  # a run beside others is slower than it would be alone
        result["cpu_seconds"] = None
    return result
