"""Plots of a self-play agent's wins, draws and losses as it trains."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rainbow_keras.experiments.plotting.curves import Curve
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.strength import OUTCOMES, SIDES, Strength

_COLOURS = ("#0072B2", "0.85", "#D55E00")


def plot_strength(evaluation: Any, out: PathLike, *, title: str = "") -> Picture:
    """Plots what an `Evaluation` callback found of a self-play agent."""
    history = evaluation.history
    if "strength" not in history:
        raise ValueError("This Evaluation has tested no self-play agent yet. Lower its interval.")
    return draw(dict(zip(history["nb_steps"], history["strength"], strict=True)), out, title)


def draw(tests: Mapping[int, Strength], out: PathLike, title: str) -> Picture:
    with drawing(out, 10, 4, dpi=110) as picture:
        panels = picture.figure.subplots(1, 2, sharey=True)
        for panel, side in zip(panels, SIDES, strict=True):
            counts = np.array([[each[side][name] for each in tests.values()] for name in OUTCOMES])
            shares = np.repeat(counts / np.maximum(counts.sum(axis=0), 1), 2, axis=1)
            edges = np.repeat([0, *tests], 2)[1:-1]  # a test stands for the steps before it
            panel.stackplot(edges, shares, labels=list(OUTCOMES), colors=_COLOURS)
            panel.set(title=f"Going {side}", xlabel="step", ylim=(0, 1), xmargin=0)
        panels[0].set_ylabel("share of the test games")
        panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
        picture.figure.suptitle(title)
    return picture


def as_curve(tests: Mapping[int, Strength], episodes: Curve) -> Curve:
    """Wins less losses, as a share of the games, on the axes of the run's episodes."""
    counts = [[sum(each[s][name] for s in SIDES) for name in OUTCOMES] for each in tests.values()]
    leads = np.array([(wins - losses) / (wins + draws + losses) for wins, draws, losses in counts])
    steps = np.append(0, episodes.axes["step"])
    axes = {x: np.interp([*tests], steps, np.append(0, xs)) for x, xs in episodes.axes.items()}
    return Curve(axes, leads, leads)
