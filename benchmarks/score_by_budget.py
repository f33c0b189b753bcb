"""The test score against the length of a run: `for_env` beside the Zoo's tuned DQN.

It trains nothing. It reads the tables of few_steps.py, one_setting.py and peers/zoo.py.
"""

import argparse
from pathlib import Path

import pandas as pd
from small_tasks import TASKS

from rainbow_keras.figures import drawing

RESULTS = Path(__file__).parents[1] / "examples/results"
TABLES = {
    "for_env": ["score_by_budget/runs.jsonl", "one_setting/runs.jsonl"],
    "The Zoo's DQN": ["score_by_budget/zoo/runs.jsonl", "one_setting/zoo/runs.jsonl"],
}
MARKS = {"CartPole": 475, "Acrobot": -100, "MountainCar": -110, "LunarLander": 200}
BUDGETS = [5_000, 15_000, 50_000, 150_000]


def read_runs(folder: Path) -> pd.DataFrame:
    tables = [
        pd.read_json(folder / name, lines=True).assign(agent=agent)
        for agent, names in TABLES.items()
        for name in names
    ]
    runs = pd.concat(tables, ignore_index=True)
    runs["task"] = runs["task"].replace({TASKS[task].env: task for task in MARKS})
    return runs[runs["task"].isin(MARKS)]


def medians(runs: pd.DataFrame) -> pd.DataFrame:
    table = runs.groupby(["task", "agent", "steps"])[["score", "cpu_seconds"]].median()
    marks = table.index.get_level_values("task").map(MARKS)
    return table.assign(reaches_mark=table["score"] >= marks).round(1)


def plot(runs: pd.DataFrame, out: Path) -> None:
    with drawing(out, 12, 3.6) as picture:
        panels = picture.figure.subplots(1, len(MARKS))
        for axes, (task, mark) in zip(panels, MARKS.items(), strict=True):
            for agent, colour in zip(TABLES, ("C0", "C1"), strict=True):
                own = runs[(runs["task"] == task) & (runs["agent"] == agent)]
                axes.plot(own.groupby("steps")["score"].median(), colour, label=agent)
                axes.plot(own["steps"], own["score"], f"{colour}.", alpha=0.6)
            axes.axhline(mark, color="C7", linestyle="--", label="solved")
            axes.set(title=task, xscale="log")
            axes.set_xticks(BUDGETS, [f"{steps // 1_000}" for steps in BUDGETS])
            axes.minorticks_off()
        picture.figure.supxlabel(
            "steps of the run, in thousands. Each dot is a run of its own, and lines join medians.",
            fontsize=10,
        )
        picture.figure.supylabel("test score", fontsize=10)
        keys = panels[0].get_legend_handles_labels()
        picture.figure.legend(*keys, loc="outside upper center", ncols=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--out", type=Path, default=Path("runs/score_by_budget.png"))
    options = parser.parse_args()
    runs = read_runs(options.results)
    plot(runs, options.out)
    print(medians(runs).to_string())


if __name__ == "__main__":
    main()
