"""Plots of runs and histories, with their reference lines and their table of final scores."""

import csv
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.experiments import references
from rainbow_keras.experiments.folder import RunFolder, describe_machine
from rainbow_keras.experiments.plotting import curves, groups, strength
from rainbow_keras.experiments.plotting.chart import Chart
from rainbow_keras.experiments.plotting.curves import Columns
from rainbow_keras.experiments.plotting.groups import Compared, Run
from rainbow_keras.experiments.plotting.statistics import bootstrap_interval, interquartile_mean
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike, atomic
from rainbow_keras.formats import strength_log
from rainbow_keras.strength import require_scores

_HEADER = ["runs", "seeds", "final raw score of", "IQM", "95% interval", "median", "each seed"]
_TASK_KEYS = ["env", "env_arguments", "wrappers", "processor", "own", "game"]
_TASK_KEYS += ["nb_max_episode_steps", "action_bins"]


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
        compare: other curves to lay on top: files or folders, each of which holds the seeds of one
            curve. A mapping gives each its label.
        smooth: episodes in the moving average; by default a 25th of a run.
        note: small print under the title, such as the protocols of the compared curves.
        columns: the names of x and y in the compared CSV files, if we do not know their headers.
    """
    chart = Chart(out, x, y, smooth, title, note)
    chart.others = groups.other_curves(compare, x, y, columns)
    found = groups.find_runs(runs)
    for path, run in found.items():
        if not len(run.curve.score):
            warnings.warn(f"{path} has no finished episode, and is left out.", stacklevel=2)
    loaded = [run for run in found.values() if len(run.curve.score)]
    if not loaded and not chart.others:
        raise ValueError("None of the runs has finished an episode yet.")
    loaded = loaded or list(found.values())[:1]  # for the title and the reference lines
    table = _draw_runs(chart, loaded)
    beside = Path(out).with_suffix(".scores.csv")
    with atomic(beside) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        rows = ([_as_text(label), *scores] for label, *scores in table)
        csv.writer(file, lineterminator="\n").writerows(rows)
    return _aligned(table)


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
    require_scores(history.model, "Give fit an Evaluation, and that to plot_strength")
    chart = Chart(out, x, y, smooth, title)
    chart.others = groups.other_curves(compare, x, y, columns)
    agent, env = history.model, history.params["env"] or ""
    ours = {f"seed {agent.config.seed}": [curves.from_logs(history.history, x, y)]}
    pendulum = type(agent.processor).__name__ == "PendulumProcessorForDQN"
    is_raw = y == "score" or (agent.processor is None and not agent.config.clip_rewards)
    lines = references.lines(env, pendulum and y == "reward") if is_raw or pendulum else {}
    lines = lines or _warm_up_line(history, y)
    chart.save(env, ours, lines, _caption({f"{agent.step:,} steps"}, [describe_machine()]))


def plot_run(folder: RunFolder, summary: dict[str, Any] | None = None) -> None:
    """A run's own reward.png."""
    run = groups.load_run(folder, summary or {})
    if run.is_self_play:
        title = f"{run.recipe.env}, against random moves"
        strength.draw(strength_log.read(folder.strength_log), folder.plot, title)
        return
    y = "score" if run.recipe.settings.get("clip_rewards") else "reward"
    _draw_runs(Chart(folder.plot, "episode", y), [run])


def _draw_runs(chart: Chart, runs: list[Run]) -> list[list[str]]:
    """Returns the table that is drawn under them."""
    x, y, grouped = chart.x, chart.y, groups.group_runs(runs)
    if any(run.is_self_play for run in runs):
        chart.note += " Self-play: the share of games won less that lost, against random moves."
    envs = sorted({run.recipe.env for run in runs})
    scaled = {y == "reward" and "pendulum" in (run.recipe.processor or "") for run in runs}
    whole_episodes = not any(run.recipe.training_episode_steps for run in runs)
    changed = any(_changes_the_scale(run.recipe, y) for run in runs)
    comparable = len(envs) == len(scaled) == 1 and whole_episodes and not changed
    lines = references.lines(envs[0], scaled.pop()) if comparable else {}
    lines = (_random_line(runs, y) if whole_episodes else {}) | lines
    ours = {label: [run.points(x, y) for run in group] for label, group in grouped.items()}
    table = [_HEADER, *(_table_row(label, group) for label, group in grouped.items())]
    caption = _caption({_length(r.recipe) for r in runs}, [m for r in runs for m in r.machines])
    chart.save(", ".join(envs), ours, lines, caption, _aligned(table))
    return table


def _random_line(runs: list[Run], y: str) -> dict[str, float]:
    """What the runs measured themselves, if they share a task and its scale."""

    def task(recipe: Recipe) -> Any:
        scale = y == "reward" and recipe.settings.get("clip_rewards", False)
        return [scale, *(getattr(recipe, key) for key in _TASK_KEYS)]

    levels = [run.random_play[y] for run in runs if run.random_play]
    is_shared = all(task(run.recipe) == task(runs[0].recipe) for run in runs)
    return {"random policy": float(np.mean(levels))} if levels and is_shared else {}


def _warm_up_line(history: Any, y: str) -> dict[str, float]:
    """A history has no env to play in, but its first episodes came before any learning."""
    is_early = np.array(history.history["nb_steps"]) <= history.model.config.nb_steps_warmup
    values = np.array(history.history[f"episode_{y}"])[is_early]
    return {"the warm-up": float(values.mean())} if len(values) else {}


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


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
        basis += " against random moves" if runs[0].is_self_play else ""
        if "protocol" in runs[0].test:
            basis += f", {runs[0].test['protocol']} protocol"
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
