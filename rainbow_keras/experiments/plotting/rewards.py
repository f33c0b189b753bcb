"""Plots of the scores or rewards of runs, and of what `fit` returned."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments.folder import RunFolder, describe_machine
from rainbow_keras.experiments.plotting import (
    curves,
    groups,
    reference_lines,
    score_table,
    strength,
)
from rainbow_keras.experiments.plotting.chart import Chart
from rainbow_keras.experiments.plotting.compared import Compared, compared_curves
from rainbow_keras.experiments.plotting.curve_files import Columns
from rainbow_keras.experiments.plotting.groups import Run
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike, warning_if_locked
from rainbow_keras.formats import strength_log
from rainbow_keras.formats.episode_log import PER_STEPS
from rainbow_keras.strength import require_scores
from rainbow_keras.type_aliases import Json

if TYPE_CHECKING:
    from keras.callbacks import History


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
        out: the PNG or SVG file to write.
        x: "episode", "step", "frame" or "time". A task that never ends gets "step" for "episode".
        y: "score" (the env's own) or "reward" (processed, as the Rainbow article plots it).
        compare: other curves to lay on top: files or folders, each of which holds the seeds of one
            curve. A mapping gives each its label.
        smooth: episodes in the moving average; by default a 25th of a run.
        title: the figure's title; by default the env's id.
        note: small print under the title, such as the protocols of the compared curves.
        columns: the names of x and y in the compared CSV files, if we do not know their headers.

    Example:
        print(plot("runs/many", "comparison.png", x="step", compare={"theirs": "monitor.csv"}))
    """
    chart = Chart(out, x, y, smooth, title, note)
    found = groups.find_runs(runs)
    with_curves = [run for run in found.values() if run.has_curve]
    if with_curves and all(run.curve.is_by_steps for run in with_curves):
        chart.count_by_steps()
    chart.others = compared_curves(compare, chart.x, y, columns, chart.is_by_steps)
    drawn = []
    for path, run in found.items():
        if run.has_curve and run.curve.is_by_steps == chart.is_by_steps:
            drawn.append(run)
        else:
            warnings.warn(f"{path} has no finished episode, and is left out.", stacklevel=2)
    if not drawn and not chart.others:
        raise ValueError("None of the runs has finished an episode yet.")
    if not drawn:
        drawn = list(found.values())[:1]  # it gives the title and the reference lines
    table = _draw_runs(chart, drawn)
    with warning_if_locked():
        score_table.write(table, Path(out).with_suffix(".scores.csv"))
    return score_table.aligned(table)


def plot_history(
    history: "History",
    out: PathLike,
    *,
    x: str = "episode",
    y: str = "reward",
    compare: Compared = (),
    smooth: int | None = None,
    title: str | None = None,
    columns: Columns = None,
) -> None:
    """Plots what `fit` returned, with the reference lines of its env.

    Args:
        history: what `agent.fit` returned.
        out: the PNG or SVG file to write.
        x: "episode", "step" or "time". A task that never ends gets "step" for "episode".
        y: "score" (the env's own) or "reward" (processed, as the Rainbow article plots it).
        compare: other curves to lay on top, as for `plot`.
        smooth: episodes in the moving average; by default a 25th of them.
        title: the figure's title; by default the env's id.
        columns: the names of x and y in the compared CSV files, if we do not know their headers.

    Example:
        plot_history(agent.fit(env, 20_000), "score.png", y="score")
    """
    agent = history.model
    require_scores(agent, "Give fit an Evaluation, and that to plot_strength")
    chart = Chart(out, x, y, smooth, title)
    logs = history.history
    intervals = getattr(history, "intervals", {})
    if intervals and not logs["nb_steps"]:
        chart.count_by_steps()
        logs = {
            "nb_steps": intervals["nb_steps"],
            "episode_reward": intervals["reward_per_1000_steps"],
            "episode_score": intervals["score_per_1000_steps"],
        }
        lines = reference_lines.warm_up_line(agent, logs, y)
    else:
        lines = reference_lines.for_history(history, y)
    chart.others = compared_curves(compare, chart.x, y, columns, chart.is_by_steps)
    ours = {f"seed {agent.config.seed}": [curves.from_logs(logs, chart.x, y)]}
    caption = _caption({f"{agent.step:,} steps"}, [describe_machine()])
    env = history.params["env"] or ""
    is_processed = not np.allclose(logs["episode_reward"], logs["episode_score"])
    unit = _unit(chart, is_processed, reference_lines.has_pendulum_processor(agent))
    chart.save(env, unit, ours, lines, caption)


def plot_run(folder: RunFolder, summary: Json | None = None) -> None:
    """Draws a run's own reward.png."""
    run = groups.load_run(folder, summary or {})
    if run.is_self_play:
        title = f"{run.recipe.env}, against random moves"
        strength.draw(strength_log.read(folder.strength_log), folder.plot, title)
        return
    # A sum of clipped rewards cannot be set beside anybody's scores.
    y = "score" if run.recipe.settings.get("clip_rewards") else "reward"
    chart = Chart(folder.plot, "episode", y)
    if run.curve.is_by_steps:
        chart.count_by_steps()
    _draw_runs(chart, [run])


def _draw_runs(chart: Chart, runs: list[Run]) -> score_table.Table:
    """Returns the table that is drawn under them."""
    is_processed = any(_is_processed(run) for run in runs)
    is_pendulum = all(reference_lines.is_on_pendulum_scale(run.recipe, "reward") for run in runs)
    unit = _unit(chart, is_processed, is_pendulum)
    if all(run.is_self_play for run in runs):
        unit = "share of games won, less that lost"
    if any(run.is_self_play for run in runs):
        chart.note += " Self-play: the share of games won less that lost, against random moves."
    grouped = groups.group_runs(runs)
    ours = {}
    for label, group in grouped.items():
        ours[label] = [run.curve.points(chart.x, chart.y) for run in group]
    envs = ", ".join(sorted({run.recipe.env for run in runs}))
    lines = reference_lines.for_runs(runs, chart.y)
    lengths = {_describe_length(run.recipe) for run in runs}
    machines = [machine for run in runs for machine in run.machines]
    table = score_table.make(grouped)
    chart.save(envs, unit, ours, lines, _caption(lengths, machines), score_table.aligned(table))
    return table


def _is_processed(run: Run) -> bool:
    """Whether the rewards differ from the scores. A run with no episodes cannot show that."""
    if not run.has_curve:
        return True
    return not np.allclose(run.curve.reward, run.curve.score, equal_nan=True)


def _unit(chart: Chart, is_processed: bool, is_pendulum: bool) -> str:
    """The label of the y axis, which says whether it shows the env's own score."""
    name = f"{chart.y} {PER_STEPS}\n" if chart.is_by_steps else chart.y
    if chart.y == "score":
        return f"{name} (the env's own)"
    if not is_processed:
        return f"{name} (the same as the env's own score)"
    if is_pendulum:
        return (
            f"{name} (the article's, not the env's score)\n1 + r / 11 for each reward r of the env"
        )
    return f"{name} (processed, not the env's score)"


def _describe_length(recipe: Recipe) -> str:
    length = f"{recipe.episodes:,} episodes" if recipe.episodes else f"{recipe.steps:,} steps"
    if recipe.training_episode_steps:
        length += f", in training episodes cut to {recipe.training_episode_steps:,} steps"
    return length


def _caption(lengths: set[str], machines: list[Json]) -> str:
    """How long the runs were, and on what hardware."""
    hardware = set()
    for machine in machines:
        cores = "1 core" if machine["cores"] == 1 else f"{machine['cores']} cores"
        hardware.add(f"{machine['cpu']}, {cores}")
    return f"{' or '.join(sorted(lengths))}. {'; '.join(sorted(hardware))}"
