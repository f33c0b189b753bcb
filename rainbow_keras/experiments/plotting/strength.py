"""Plots of a self-play agent's wins, draws and losses as it trains."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments.plotting.curves import Curve
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.formats.strength_log import count_games
from rainbow_keras.strength import CUT, OUTCOMES, SIDES, Strength

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rainbow_keras.callbacks import Evaluation

_COLOURS = ("#0072B2", "0.85", "#D55E00", "0.4")  # in the order of OUTCOMES, and then for cut games


def plot_strength(evaluation: "Evaluation", out: PathLike, *, title: str = "") -> Picture:
    """Plots a self-play agent's wins, draws and losses, on each side, against the step.

    Args:
        evaluation: the `Evaluation` callback that tested the agent as it trained.
        out: the PNG or SVG file to write.
        title: the figure's title.
    """
    history = evaluation.history
    if "strength" not in history:
        raise ValueError("This Evaluation has tested no self-play agent yet. Lower its interval.")
    tests = dict(zip(history["nb_steps"], history["strength"], strict=True))
    return draw(tests, out, title)


def draw(tests: Mapping[int, Strength], out: PathLike, title: str) -> Picture:
    """Draws a panel for each side. `tests` has each result under its step."""
    with drawing(out, 10, 4, dpi=110) as picture:
        panels = picture.figure.subplots(1, 2, sharey=True)
        for panel, side in zip(panels, SIDES, strict=True):
            _draw_side(panel, tests, side)
        panels[0].set_ylabel("share of the test games")
        panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
        picture.figure.suptitle(title)
    return picture


def _draw_side(axes: "Axes", tests: Mapping[int, Strength], side: str) -> None:
    names = list(OUTCOMES)
    if any(CUT in counts for test in tests.values() for counts in test.values()):
        names.append(CUT)
    counts = np.array([[test[side].get(name, 0) for test in tests.values()] for name in names])
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    # Each test is a flat band from the step of the test before it to its own: two points each.
    edges = np.repeat([0, *tests], 2)[1:-1]
    axes.stackplot(edges, np.repeat(shares, 2, axis=1), labels=names, colors=_COLOURS)
    axes.set(title=f"Going {side}", xlabel="step", ylim=(0, 1), xmargin=0)


def as_curve(tests: Mapping[int, Strength], episodes: Curve) -> Curve:
    """Wins less losses, as a share of the games, on the axes of the run's episodes."""
    margins = np.array([_winning_margin(test) for test in tests.values()])
    steps = np.append(0, episodes.axes["step"])  # every axis starts from 0
    axes = {}
    for name, values in episodes.axes.items():
        axes[name] = np.interp(list(tests), steps, np.append(0, values))
    return Curve(axes, score=margins, reward=margins)


def _winning_margin(test: Strength) -> float:
    wins = sum(test[side]["wins"] for side in SIDES)
    losses = sum(test[side]["losses"] for side in SIDES)
    return (wins - losses) / max(1, count_games(test))
