"""`for_env` with few steps, on seven small tasks. Run it again to go on where it stopped.

MiniGrid and LunarLander need: pip install -r benchmarks/requirements.txt
"""

import argparse
import csv
import statistics

from run_pool import Job, add_arguments, finish

STEPS = {
    "CartPole": 10_000,
    "Acrobot": 15_000,
    "MountainCar": 20_000,
    "Pendulum": 10_000,
    "Taxi": 20_000,
    "DoorKey": 40_000,
    "LunarLander": 50_000,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser, list(STEPS), "runs/few_steps")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[50, 51, 52, 53, 54], help="tuning used 100 and up"
    )
    parser.add_argument("--steps", type=int, help="for every task, in place of its own number")
    options = parser.parse_args()
    if not options.steps and not STEPS.keys() >= set(options.tasks):
        parser.error(f"Give --steps for a task that is not one of {', '.join(STEPS)}.")

    jobs = [
        Job("for_env", task, seed, options.steps or STEPS[task], 1, {})
        for seed in options.seeds
        for task in options.tasks
    ]
    results = finish(jobs, options.out, options.jobs)
    rows = [["task", "steps", "median", "each seed"]]
    for task in options.tasks:
        own = [result for result in results if result["task"] == task]
        scores = [result["score"] for result in own]
        each = " ".join(f"{score:.4g}" for score in scores)
        rows.append([task, own[0]["steps"], f"{statistics.median(scores):.4g}", each])
    with (options.out / "scores.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print((options.out / "scores.csv").read_text())


if __name__ == "__main__":
    main()
