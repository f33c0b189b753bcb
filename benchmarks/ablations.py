"""What each part of Rainbow is worth on Pendulum and Acrobot, and how the memories compare.

Stop it at any time, and run the same command again to go on.
"""

import argparse
import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rainbow_keras import experiments
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.experiments.plotting.statistics import bootstrap_interval, interquartile_mean

Variants = dict[str, dict[str, Any]]
Scores = dict[str, np.ndarray]  # by variant: (measure, seed)

FULL = "Rainbow"
WITHOUT: Variants = {
    "no Double DQN": {"enable_double_dqn": False},
    "no priorities": {"memory_type": "replay"},
    "no dueling": {"enable_dueling_network": False},
    "no n-step": {"multireward_steps": 1},
    "no noise": {"enable_noisynet": False},
    "no C51": {"enable_c51": False},
}
COMPONENTS: Variants = {
    FULL: {},
    **WITHOUT,
    "DQN": {key: value for change in WITHOUT.values() for key, value in change.items()},
    "quantiles for C51": {"enable_c51": False, "enable_quantiles": True},
    "with Munchausen": {"enable_munchausen": True},
}
MEMORIES: Variants = {
    "greedy replay": {"memory_type": "per_greedy"},
    **{
        f"rank replay, {law}": {"memory_type": "per_rankbase", "per_rank_law": law}
        for law in ("paper", "power", "linear")
    },
}
# The rewards are raw, and C51 gets a support that fits each task's returns.
TASKS: dict[str, tuple[dict[str, Any], Variants]] = {
    "Pendulum-v1": (
        {"gamma": 0.95, "v_min": -200, "v_max": 0},
        COMPONENTS | {"C51 on [-100, 100]": {"v_min": -100, "v_max": 100}} | MEMORIES,
    ),
    "Acrobot-v1": ({"v_min": -100, "v_max": 0}, COMPONENTS),
}
MEASURES = ("final test score", "mean training score")
FIRST_SEED = 100


def run(env: str, out: Path, steps: int, nb_seeds: int) -> Scores:
    for_task, variants = TASKS[env]
    base: dict[str, Any] = {
        # Rainbow as published, whatever the preset's defaults are.
        "enable_noisynet": True,
        "memory_type": "per_proportional",
        **dict.fromkeys(("scale_observations", "scale_returns", "cut_at_exploration"), False),
        "max_random_steps": 1,
        "final_epsilon": 0.02,
        "hidden_layers": [64],
        # Quicker than the preset, since there are 125 runs. Chosen on seed 200.
        "nb_envs": 8,
        "batch_size": 32,
        "train_interval": 2,
        "layer_norm": False,
        "nb_steps_warmup": 500,
        "target_model_update": 100,
        "learning_rate": 3e-3,
        "final_learning_rate": 3e-4,
        "learning_rate_steps": steps,
        "per_beta_steps": steps,
        "exploration_steps": steps // 4,
        "checkpoint_interval": steps,
        "test_episodes": 30,
    }
    scores = {}
    for name, changes in variants.items():
        print(f"{env}, {name}", flush=True)
        folder = out / env / re.sub(r"\W+", "-", name).strip("-")
        settings = base | for_task | changes
        settings |= {"env": env, "steps": steps, "seed": FIRST_SEED}
        failures = experiments.sweep("rainbow", folder, seeds=nb_seeds, verbose=0, **settings)
        if any(failures.values()):
            raise SystemExit(f"Runs failed: {failures}")
        scores[name] = np.array([measure(RunFolder(path)) for path in failures]).T
    return scores


def measure(folder: RunFolder) -> tuple[float, float]:
    """Training episodes count by their length, so that quick successes do not outweigh failures."""
    log = read_episodes(folder.episodes)
    lengths = np.loadtxt(folder.episodes, delimiter=",", skiprows=1, usecols=2, ndmin=1)
    return folder.read_summary()["test"]["mean"], float(np.average(log.score, weights=lengths))


def draw(env: str, scores: Scores, steps: int, path: Path) -> None:
    figure = Figure(figsize=(10, 1.4 + 0.3 * len(scores)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for index, axes in enumerate(panels):
        axes.axvspan(*bootstrap_interval(scores[FULL][index]), color="#0072B2", alpha=0.1, lw=0)
        for row, values in enumerate(each[index] for each in scores.values()):
            axes.plot(bootstrap_interval(values), [row, row], color="#0072B2", linewidth=2)
            axes.plot(interquartile_mean(values), row, "|", color="#0072B2", markersize=12, mew=2)
            axes.plot(values, [row] * len(values), "o", color="0.2", markersize=3, alpha=0.6)
        axes.set_xlabel(f"{MEASURES[index]} (raw)")
        axes.grid(axis="x", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(scores)), list(scores))
    panels[0].invert_yaxis()
    figure.suptitle(
        f"{env}, {steps:,} steps. Dots: seeds {FIRST_SEED} to {FIRST_SEED + len(values) - 1}. "
        "Bars: interquartile mean and 95% bootstrap interval. Band: Rainbow's.",
        fontsize=10,
    )
    figure.savefig(path, dpi=110)


def table(env: str, scores: Scores) -> list[list[str]]:
    """A variant differs from Rainbow only if their intervals do not meet."""
    rows = []
    for index, measure_name in enumerate(MEASURES):
        full_low, full_high = bootstrap_interval(scores[FULL][index])
        for name, both in scores.items():
            low, high = bootstrap_interval(both[index])
            verdict = "better" if low > full_high else "worse" if high < full_low else ""
            numbers = (f"{number:.1f}" for number in (interquartile_mean(both[index]), low, high))
            seeds = " ".join(f"{score:.1f}" for score in both[index])
            rows.append([env, measure_name, name, *numbers, verdict, seeds])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8_000)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    options = parser.parse_args()

    rows = [["env", "measure", "variant", "IQM", "low", "high", "against Rainbow", "each seed"]]
    for env in TASKS:
        scores = run(env, options.out, options.steps, options.seeds)
        draw(env, scores, options.steps, options.out / f"{env}.png")
        rows += table(env, scores)
    with (options.out / "scores.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print(*("  ".join(row) for row in rows), sep="\n")


if __name__ == "__main__":
    main()
