"""`for_env` with the same defaults on every small task. Run it again to go on where it stopped.

MiniGrid, MinAtar, POPGym and LunarLander need: pip install -r benchmarks/requirements.txt
"""

import argparse
import csv
import statistics

from run_pool import Job, add_arguments, finish, read_results
from small_tasks import TASKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser, list(TASKS), "runs/one_setting")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[10, 11, 12], help="tuning used 100 and up"
    )
    options = parser.parse_args()

    jobs = [
        Job("for_env", task, seed, TASKS[task].steps, 1, {})
        for seed in options.seeds
        for task in options.tasks
    ]
    finish(jobs, options.out, options.jobs)
    results = sorted(read_results(options.out), key=lambda result: result["seed"])
    rows = [["task", "steps", "median", "each seed", "CPU seconds"]]
    for task in TASKS:  # also those of earlier commands
        own = [result for result in results if result["task"] == task]
        if not own:
            continue
        scores = [result["score"] for result in own]
        seconds = [f"{result['cpu_seconds']:.0f}" for result in own if result["cpu_seconds"]]
        each = " ".join(f"{score:.4g}" for score in scores)
        rows.append(
            [task, own[0]["steps"], f"{statistics.median(scores):.4g}", each, " ".join(seconds)]
        )
    with (options.out / "scores.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print((options.out / "scores.csv").read_text())


if __name__ == "__main__":
    main()
