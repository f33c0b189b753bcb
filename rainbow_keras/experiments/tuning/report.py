"""What a tuning found: the verdict, best.toml, and the plot of the trials."""

import statistics
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.experiments.plotting.chart import COLOURS
from rainbow_keras.experiments.tuning.ranges import Ranges
from rainbow_keras.experiments.tuning.trials import Trial
from rainbow_keras.figures import drawing, in_brief
from rainbow_keras.files import atomic

Scores = dict[str, list[float]]  # of the "defaults" and the "winner", on each fresh seed

_SHUFFLES = 20_000


def luck(winner: list[float], defaults: list[float]) -> float:
    """How often the winner leads by as much when the same scores are dealt out at random."""
    scores = np.tile([*winner, *defaults], (_SHUFFLES, 1))
    dealt = np.random.default_rng(0).permuted(scores, axis=1)[:, : len(winner)].mean(axis=1)
    return float(np.mean(dealt >= np.mean(winner) - 1e-9 * np.abs(scores).max()))


def verdict(best: Trial, scores: Scores) -> tuple[bool, bool, str]:
    """Whether the winner is ahead, whether that is beyond chance, and both in words."""
    if not best.number:
        return (
            False,
            False,
            "Every other trial was pruned or failed, so best.toml keeps the defaults.",
        )
    winner, defaults = (statistics.fmean(scores[side]) for side in ("winner", "defaults"))
    facts = (
        f"On {len(scores['winner'])} fresh seeds, trial {best.number} averages {in_brief(winner)} "
        f"and the defaults {in_brief(defaults)}."
    )
    if winner <= defaults:
        return False, False, f"{facts} It is no better, so best.toml keeps the defaults."
    chance = luck(scores["winner"], scores["defaults"])
    odds = f"luck gives such a lead {chance:.1%} of the time"
    if chance > 0.05:
        return True, False, f"{facts} It may be no better: {odds}. More --seeds would tell."
    return True, True, f"{facts} It is better: {odds}."


def write_config(path: Path, settings: dict[str, Any], comment: str) -> None:
    """TOML has no None, so a line says how to give such a setting."""
    import tomli_w

    notes = [comment, *(f"Also pass --set {k}=none" for k, v in settings.items() if v is None)]
    text = tomli_w.dumps({key: value for key, value in settings.items() if value is not None})
    with atomic(path) as partial:
        partial.write_text("".join(f"# {note}\n" for note in notes) + text, encoding="utf-8")


def plot_trials(
    path: Path, trials: list[Trial], ranges: Ranges, scores: Scores, title: str
) -> None:
    nb_rows = 1 + -(-len(ranges) // 3)
    with drawing(path, 11, 0.6 + 2.8 * nb_rows) as picture:
        picture.figure.suptitle(title, fontsize=10)
        grid = picture.figure.add_gridspec(nb_rows, 3)
        course = picture.figure.add_subplot(grid[0, :2], xlabel="trial", ylabel="test score")
        course.xaxis.get_major_locator().set_params(integer=True)
        _scatter(course, trials, [trial.number for trial in trials])
        if trials[0].score is not None:
            course.axhline(trials[0].score, color="0.35", linestyle="--", label="the defaults")
        course.legend(fontsize=8, frameon=True)
        if scores:
            fresh = picture.figure.add_subplot(grid[0, 2], xlabel="on fresh seeds", sharey=course)
            for side, each in scores.items():
                fresh.plot([side] * len(each), each, "o", color=COLOURS[2], alpha=0.7)
            fresh.set_xlim(-0.5, 1.5)
        for place, (key, values) in enumerate(ranges.items()):
            axes = picture.figure.add_subplot(grid[3 + place], xlabel=key, sharey=course)
            tried = [trial for trial in trials if key in trial.settings]
            xs = [trial.settings[key] for trial in tried]
            if isinstance(values, list) and any(type(x) not in (int, float) for x in values):
                xs = list(map(str, xs))
            elif 0 < 10 * min(values) <= max(values):
                axes.set_xscale("log")
                axes.xaxis.set_minor_formatter("")
            _scatter(axes, tried, xs)


def _scatter(axes: Any, trials: list[Trial], xs: list[Any]) -> None:
    """A trial with no score is a mark along the bottom."""
    rows = list(zip(xs, trials, strict=True))
    if done := [(x, trial.score) for x, trial in rows if trial.score is not None]:
        axes.plot(*zip(*done, strict=True), "o", color=COLOURS[0], label="finished")
    for label, marker, colour in (("pruned", "v", "0.5"), ("failed", "x", COLOURS[1])):
        if own := [
            x for x, t in rows if t.score is None and bool(t.failure) == (label == "failed")
        ]:
            look = {"color": colour, "label": label, "transform": axes.get_xaxis_transform()}
            axes.plot(own, [0.02] * len(own), marker, **look)
    axes.grid(alpha=0.25)
