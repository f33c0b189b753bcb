"""What each part of `for_env`'s agent is worth, on the four small tasks of "Revisiting Rainbow".

Run it again to go on where it stopped. LunarLander needs benchmarks/requirements.txt.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from run_pool import Job, add_arguments, finish

from rainbow_keras.experiments.plotting.statistics import interquartile_mean
from rainbow_keras.type_aliases import Json

FULL = "for_env"
PLAIN = "plain DQN"
REMOVED: dict[str, Json] = {
    "no Double DQN": {"enable_double_dqn": False},
    "no dueling": {"enable_dueling_network": False},
    "no n-step": {"multireward_steps": 1},
    "no C51": {"enable_c51": False},
    "no ez-greedy": {"max_random_steps": 1},
}
VARIANTS: dict[str, Json] = {
    FULL: {},
    **REMOVED,
    PLAIN: {name: value for change in REMOVED.values() for name, value in change.items()},
    "with priorities": {"memory_type": "per_proportional"},
    "noise for ez-greedy": {"enable_noisynet": True},
}
# A normalised score is 0 for random play (references.py), and 1 at Gymnasium's "solved" mark.
RANDOM_AND_SOLVED = {
    "CartPole": (26.0, 475.0),
    "Acrobot": (-500.0, -100.0),
    "MountainCar": (-200.0, -110.0),
    "LunarLander": (-174.8, 200.0),
}
NB_ENVS = 8
TEST_EPISODES = 20
RESAMPLES = 5_000
MEASURES = ("final test score", "mean training score")
COLOURS = ("k", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "0.6", "#0072B2", "#8C6D31")

Scores = dict[str, np.ndarray]  # by variant: (..., task, seed)


def normalised(results: list[Json], key: str, tasks: list[str]) -> Scores:
    def of(variant: str, task: str) -> np.ndarray:
        values = [r[key] for r in results if (r["variant"], r["task"]) == (variant, task)]
        random, solved = RANDOM_AND_SOLVED[task]
        return (np.transpose(values) - random) / (solved - random)

    return {name: np.stack([of(name, task) for task in tasks], axis=-2) for name in VARIANTS}


def resampled_means(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A stratified bootstrap (Agarwal et al., 2021): seeds are drawn again within each task."""
    picks = rng.integers(scores.shape[1], size=(RESAMPLES, *scores.shape))
    return np.take_along_axis(scores[None], picks, axis=2).mean(axis=(1, 2))


def summarise(scores: Scores) -> dict[str, np.ndarray]:
    """By variant: the mean and its 95% interval, then the same for its gap to `for_env`."""
    rng = np.random.default_rng(0)
    draws = {name: resampled_means(values, rng) for name, values in scores.items()}
    summary = {}
    for name, values in scores.items():
        interval = np.percentile(draws[name], [2.5, 97.5])
        gap = values.mean() - scores[FULL].mean()
        gap_interval = np.percentile(draws[name] - draws[FULL], [2.5, 97.5])
        summary[name] = np.array([values.mean(), *interval, gap, *gap_interval])
    return summary


def draw_intervals(summaries: list[dict[str, np.ndarray]], title: str, path: Path) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, summary, measure in zip(panels, summaries, MEASURES, strict=True):
        axes.axvspan(*summary[FULL][1:3], color="k", alpha=0.08, lw=0)
        for row, (mean, low, high, *_) in enumerate(summary.values()):
            bars = [[mean - low], [high - mean]]
            axes.errorbar(mean, row, xerr=bars, fmt="o", color=COLOURS[row])
        axes.set_xlabel(f"{measure} (0: random, 1: solved)")
        axes.grid(axis="x", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(VARIANTS)), list(VARIANTS))
    panels[0].invert_yaxis()
    figure.suptitle(f"{title}: means and 95% stratified bootstrap intervals", fontsize=10)
    figure.savefig(path, dpi=110)


def draw_curves(curves: Scores, tasks: list[str], steps: int, title: str, path: Path) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    layout: list = [["all"] * len(tasks), tasks]
    panels = figure.subplot_mosaic(layout, height_ratios=[2, 1])
    for (name, values), colour in zip(curves.items(), COLOURS, strict=True):
        x = (np.arange(len(values)) + 0.5) * steps / len(values) / 1_000
        style: dict = {"color": colour, "linewidth": 1.3, "linestyle": "--"}
        if name in (FULL, PLAIN):
            style |= {"linewidth": 2.5, "linestyle": "-"}
        panels["all"].plot(x, values.mean(axis=(1, 2)), label=name, **style)
        for index, task in enumerate(tasks):
            panels[task].plot(x, interquartile_mean(values[:, index]), **style)
    for name, axes in panels.items():
        heading = (
            f"{title}: training score (below, the IQM of the seeds)" if name == "all" else name
        )
        axes.set(title=heading, xlabel="thousands of steps")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    for name in ("all", tasks[0]):
        panels[name].set_ylabel("0: random, 1: solved")
    panels["all"].legend(frameon=False, ncols=2)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser, list(RANDOM_AND_SOLVED), "runs/ablations")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    options = parser.parse_args()
    tasks = options.tasks
    steps = options.steps
    out = options.out
    if not set(tasks) <= set(RANDOM_AND_SOLVED):
        parser.error(f"Only these tasks have a normalised score: {', '.join(RANDOM_AND_SOLVED)}.")

    jobs = [
        Job(name, task, seed, steps, NB_ENVS, changes, TEST_EPISODES)
        for seed in options.seeds
        for task in tasks
        for name, changes in VARIANTS.items()
    ]
    results = finish(jobs, out, options.jobs)
    curves = normalised(results, "curve", tasks)
    training = {name: values.mean(axis=0) for name, values in curves.items()}
    summaries = [summarise(normalised(results, "score", tasks)), summarise(training)]

    title = f"{len(tasks)} tasks, {len(options.seeds)} seeds each"
    draw_intervals(summaries, title, out / "intervals.png")
    draw_curves(curves, tasks, steps, title, out / "curves.png")
    rows = [["measure", "variant", "mean", "low", "high", "gap", "gap low", "gap high"]]
    for measure, summary in zip(MEASURES, summaries, strict=True):
        rows += [[measure, name, *(f"{x:.3f}" for x in row)] for name, row in summary.items()]
    with (out / "summary.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print((out / "summary.csv").read_text())


if __name__ == "__main__":
    main()
