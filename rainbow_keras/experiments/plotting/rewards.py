"""Plots of runs and histories, with their reference lines and their table of final scores."""

import csv
import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.experiments import references
from rainbow_keras.experiments.folder import RunFolder, describe_machine
from rainbow_keras.experiments.plotting import curves, groups
from rainbow_keras.experiments.plotting.chart import Chart, Series, check_picture_name
from rainbow_keras.experiments.plotting.curves import Columns
from rainbow_keras.experiments.plotting.groups import Compared, Run
from rainbow_keras.experiments.plotting.statistics import bootstrap_interval, interquartile_mean
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike, atomic

_Y_LABELS = {"score": "score (raw)", "reward": "reward"}
_HEADER = ["runs", "seeds", "final raw score of", "IQM", "95% interval", "median", "each seed"]


def plot(
    runs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    x: str = "episode",
    y: str = "score",
    compare: Compared = (),
    smooth: int | None = None,
    title: str | None = None,
    note: str = "",
    columns: Columns = None,
) -> str:
    """Plots runs to a PNG or SVG file. Runs that differ only in their seed form a group.

    The table of final scores is drawn under the plot, saved as `<out>.scores.csv`, and returned.

    Args:
        runs: run folders, or folders that hold them.
        x: "episode", "step", "frame" or "time".
        y: "score" (raw) or "reward" (after the processor, as the Rainbow article plots it).
        compare: other curves to lay on top: files, or folders whose runs or CSV files are the seeds
            of one curve. A mapping gives each its label.
        smooth: episodes in the moving average; by default a 25th of a run.
        note: small print under the title, such as the protocols of the compared curves.
        columns: the names of x and y in the compared CSV files, where they are not obvious.
    """
    _check(out, x, y, smooth)
    others = groups.other_curves(compare, x, y, columns)
    found = {f.path: groups.load_run(f, f.read_summary()) for f in groups.find_runs(runs)}
    for path, run in found.items():
        if not len(run.curve.score):
            warnings.warn(f"{path} has no finished episode, and is left out.", stacklevel=2)
    loaded = [run for run in found.values() if len(run.curve.score)]
    if not loaded and not others:
        raise ValueError("None of the runs has finished an episode yet.")
    loaded = loaded or list(found.values())[:1]  # for the title and the reference lines
    chart = _chart(loaded, x, y, smooth, title, others)
    dataclasses.replace(chart, caption=f"{chart.caption}\n{note}".strip()).save(out)
    beside = Path(out).with_suffix(".scores.csv")
    with atomic(beside) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [_as_text(row[0]), *row[1:]] for row in chart.table
        )
    widths = [max(map(len, column)) for column in zip(*chart.table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in chart.table)


def plot_history(
    history: Any,
    out: PathLike,
    *,
    x: str = "episode",
    y: str = "reward",
    compare: Compared = (),
    smooth: int | None = None,
    title: str | None = None,
    columns: Columns = None,
) -> None:
    """Plots what `fit` returned, with the reference lines of its env. Arguments are `plot`'s."""
    _check(out, x, y, smooth)
    try:
        points = curves.from_logs(history.history).points(x, y)
    except ValueError as error:
        raise ValueError(f"Cannot plot this history: {error}.") from None
    agent = history.model
    pendulum = type(agent.processor).__name__ == "PendulumProcessorForDQN"
    lines = references.lines(history.params["env"], pendulum and y == "reward")
    is_raw = agent.processor is None and not agent.config.clip_rewards
    Chart(
        title or history.params["env"] or "",
        curves.AXES[x],
        _Y_LABELS[y],
        groups=[Series(f"seed {agent.config.seed}", [points])],
        others=groups.other_curves(compare, x, y, columns),
        lines=lines if y == "score" or pendulum or is_raw else {},
        smooth=smooth,
        caption=_caption({f"{agent.step:,} steps"}, [describe_machine()]),
    ).save(out)


def plot_run(folder: RunFolder, summary: dict[str, Any] | None = None) -> None:
    """A run's own reward.png."""
    run = groups.load_run(folder, summary or {})
    y = "score" if run.recipe.settings.get("clip_rewards") else "reward"
    _chart([run], "episode", y, None, None, []).save(folder.plot)


def _check(out: PathLike, x: str, y: str, smooth: int | None) -> None:
    OneOf(tuple(curves.AXES))("x", x)
    OneOf(tuple(_Y_LABELS))("y", y)
    check_picture_name(out)
    if smooth is not None:
        Whole()("smooth", smooth)


def _chart(
    runs: list[Run], x: str, y: str, smooth: int | None, title: str | None, others: list[Series]
) -> Chart:
    grouped = groups.group_runs(runs)
    envs = sorted({run.recipe.env for run in runs})
    scaled = {y == "reward" and "pendulum" in (run.recipe.processor or "") for run in runs}
    whole_episodes = not any(run.recipe.training_episode_steps for run in runs)
    changed = any(_changes_the_scale(run.recipe, y) for run in runs)
    comparable = len(envs) == len(scaled) == 1 and whole_episodes and not changed
    return Chart(
        ", ".join(envs) if title is None else title,
        curves.AXES[x],
        _Y_LABELS[y],
        groups=[Series(k, [run.curve.points(x, y) for run in g]) for k, g in grouped.items()],
        others=others,
        lines=references.lines(envs[0], scaled.pop()) if comparable else {},
        smooth=smooth,
        table=[_HEADER, *(_table_row(label, group) for label, group in grouped.items())],
        caption=_caption(
            {_length(run.recipe) for run in runs}, [m for r in runs for m in r.machines]
        ),
    )


def _changes_the_scale(recipe: Recipe, y: str) -> bool:
    processed = recipe.settings.get("clip_rewards") or "processor" in recipe.own
    return bool(recipe.env_arguments or recipe.wrappers or (y == "reward" and processed))


def _as_text(label: str) -> str:
    """A spreadsheet would take some labels for formulas."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label


def _table_row(label: str, runs: list[Run]) -> list[str]:
    if all(run.test for run in runs):
        counts = sorted({len(run.test["scores"]) for run in runs})
        basis = f"{'/'.join(map(str, counts))} test episodes"
        scores = np.array([run.test["mean"] for run in runs])
    else:
        basis = "last 10% of training"
        tails = [run.curve.score[len(run.curve.score) * 9 // 10 :] for run in runs]
        scores = np.array([tail.mean() if len(tail) else np.nan for tail in tails])
    low, high = bootstrap_interval(scores)
    return [
        label,
        " ".join(str(run.recipe.seed) for run in runs),
        basis,
        f"{interquartile_mean(scores):.1f}",
        f"{low:.1f} to {high:.1f}" if len(runs) > 1 else "",
        f"{np.median(scores):.1f}",
        " ".join(f"{score:.1f}" for score in scores),
    ]


def _length(recipe: Recipe) -> str:
    length = f"{recipe.episodes:,} episodes" if recipe.episodes else f"{recipe.steps:,} steps"
    cut = recipe.training_episode_steps
    return f"{length}, in training episodes cut to {cut:,} steps" if cut else length


def _caption(lengths: set[str], machines: list[dict[str, Any]]) -> str:
    hardware = sorted({f"{m['cpu']}, {m['cores']} core{'s' * (m['cores'] != 1)}" for m in machines})
    return f"{' or '.join(sorted(lengths))}. {'; '.join(hardware)}"
