"""trials.png: the scores by trial, on the fresh seeds, and by each searched setting."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from rainbow_keras.experiments.plotting.chart import COLOURS
from rainbow_keras.experiments.tuning.ranges import Range, Ranges, is_logarithmic, is_number
from rainbow_keras.experiments.tuning.report import FreshScores
from rainbow_keras.experiments.tuning.trials import Trial
from rainbow_keras.figures import drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NB_COLUMNS = 3


def plot_trials(
    path: Path, trials: list[Trial], ranges: Ranges, scores: FreshScores, title: str
) -> None:
    """Draws the whole search in the top row, and below it a panel for each setting."""
    nb_rows = 1 + math.ceil(len(ranges) / _NB_COLUMNS)
    with drawing(path, width=11, height=0.6 + 2.8 * nb_rows) as picture:
        figure = picture.figure
        figure.suptitle(title, fontsize=10)
        grid = figure.add_gridspec(nb_rows, _NB_COLUMNS)
        by_trial = figure.add_subplot(grid[0, :2], xlabel="trial", ylabel="test score")
        _plot_by_trial(by_trial, trials)
        if scores:
            axes = figure.add_subplot(grid[0, 2], xlabel="on fresh seeds", sharey=by_trial)
            _plot_fresh_scores(axes, scores)
        for index, (key, values) in enumerate(ranges.items()):
            axes = figure.add_subplot(grid[_NB_COLUMNS + index], xlabel=key, sharey=by_trial)
            _plot_by_setting(axes, trials, key, values)


def _plot_by_trial(axes: "Axes", trials: list[Trial]) -> None:
    axes.locator_params(axis="x", integer=True)
    _scatter(axes, trials, [trial.number for trial in trials])
    defaults_score = trials[0].score
    if defaults_score is not None:
        axes.axhline(defaults_score, color="0.35", linestyle="--", label="the defaults")
    axes.legend(fontsize=8, frameon=True)


def _plot_fresh_scores(axes: "Axes", scores: FreshScores) -> None:
    for side, its_scores in scores.items():
        axes.plot([side] * len(its_scores), its_scores, "o", color=COLOURS[2], alpha=0.7)
    axes.set_xlim(-0.5, 1.5)


def _plot_by_setting(axes: "Axes", trials: list[Trial], key: str, values: Range) -> None:
    xs = [trial.settings[key] for trial in trials]
    if not all(map(is_number, values)):
        _scatter(axes, trials, [str(x) for x in xs])
        return
    # The defaults may have None for this setting, which has no place among numbers.
    trials = [trial for trial in trials if trial.settings[key] is not None]
    xs = [x for x in xs if x is not None]
    if is_logarithmic(min(values), max(values)):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter("")
    _scatter(axes, trials, xs)


def _scatter(axes: "Axes", trials: list[Trial], xs: list) -> None:
    """Plots each trial's score at its x. A trial with no score is a mark along the bottom."""
    finished_xs = []
    scores = []
    pruned_xs = []
    failed_xs = []
    for x, trial in zip(xs, trials, strict=True):
        if trial.score is not None:
            finished_xs.append(x)
            scores.append(trial.score)
        elif trial.failure:
            failed_xs.append(x)
        else:
            pruned_xs.append(x)
    if scores:
        axes.plot(finished_xs, scores, "o", color=COLOURS[0], label="finished")
    _mark_bottom(axes, pruned_xs, "v", "0.5", "pruned")
    _mark_bottom(axes, failed_xs, "x", COLOURS[1], "failed")
    axes.grid(alpha=0.25)


def _mark_bottom(axes: "Axes", xs: list, marker: str, colour: str, label: str) -> None:
    if xs:
        transform = axes.get_xaxis_transform()  # under which y is a share of the axes' height
        axes.plot(xs, [0.02] * len(xs), marker, color=colour, label=label, transform=transform)
