"""Each of the Rainbow article's switches, flipped one at a time on the article's own Pendulum.

Stop it at any time, and run the same command again to go on.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rainbow_keras import experiments
from rainbow_keras.experiments.plotting.groups import find_runs
from rainbow_keras.experiments.plotting.statistics import moving_average
from rainbow_keras.figures import drawing
from rainbow_keras.type_aliases import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ARTICLE = "The article's settings"
VARIANTS: dict[str, Settings] = {
    ARTICLE: {},
    "Double DQN off": {"enable_double_dqn": False},
    "Dueling off": {"enable_dueling_network": False},
    "Multi-step off": {"multireward_steps": 1},
    "Priorities off": {"memory_type": "replay"},
    "Greedy priorities": {"memory_type": "per_greedy"},
    "Rank priorities": {"memory_type": "per_rankbase"},
    "Importance weights on": {"per_enable_is": True},
    "Noisy network on": {"enable_noisynet": True},
    # A reward is at most 1, so at a gamma of 0.99 no return is above 100.
    "C51 on": {"enable_c51": True, "v_min": -50.0, "v_max": 100.0},
}
WINDOW = 10  # episodes in the moving average


def train(out: Path, steps: int, seeds: int) -> pd.DataFrame:
    """Returns a row for each run: its variant, seed, test score and episodes' rewards."""
    rows = []
    for name, changes in VARIANTS.items():
        print(f"\n== {name}", flush=True)
        folder = out / name.lower().replace("'", "").replace(" ", "-")
        failures = experiments.sweep("pendulum-vector", folder, seeds=seeds, steps=steps, **changes)
        if any(failures.values()):
            raise SystemExit("Some runs failed; see above.")
        for run in find_runs(list(failures)).values():
            row = {"variant": name, "seed": run.recipe.seed, "test_score": run.test["mean"]}
            rows.append(row | {"rewards": run.curve.reward})
    return pd.DataFrame(rows)


def draw_band(axes: "Axes", runs: pd.DataFrame, colour: str, label: str) -> None:
    curves = np.array([moving_average(rewards, WINDOW) for rewards in runs["rewards"]])
    episodes = np.arange(curves.shape[1])
    axes.fill_between(episodes, curves.min(axis=0), curves.max(axis=0), color=colour, alpha=0.25)
    axes.plot(episodes, np.median(curves, axis=0), color=colour, label=label)


def draw(runs: pd.DataFrame, out: Path) -> None:
    by_variant = dict(list(runs.groupby("variant", sort=False)))
    article = by_variant.pop(ARTICLE)
    with drawing(out, 11, 8) as picture:
        figure = picture.figure
        panels = figure.subplots(3, 3, sharex=True, sharey=True)
        for axes, (name, seeds) in zip(panels.flat, by_variant.items(), strict=True):
            draw_band(axes, article, "0.45", ARTICLE)
            draw_band(axes, seeds, "#0072B2", "With the one change in the title")
            axes.set_title(name)
        figure.legend(
            *panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2
        )
        figure.supylabel("the article's reward: 200 + score/11", fontsize=10)
        method = f"Lines are medians of {len(article)} seeds, and bands span all of them."
        figure.supxlabel(f"episode\n{method} Moving averages of {WINDOW} episodes.", fontsize=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000, help="most curves are flat by then")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("runs/pendulum_switches"))
    options = parser.parse_args()

    runs = train(options.out, options.steps, options.seeds)
    draw(runs, options.out / "switches.png")
    runs["training_reward"] = runs.pop("rewards").map(np.mean)
    runs.round(1).to_csv(options.out / "scores.csv", index=False, lineterminator="\n")
    table = runs.pivot_table(["training_reward", "test_score"], "variant", "seed", sort=False)
    print(f"\n{table.round(1).to_string()}\nThe plot is {options.out / 'switches.png'}")


if __name__ == "__main__":
    main()
