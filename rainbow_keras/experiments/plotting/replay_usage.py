"""Drawing how a memory was used."""

import math
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments.plotting.chart import COLOURS
from rainbow_keras.figures import drawing
from rainbow_keras.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rainbow_keras.memory import ReplayMemory
    from rainbow_keras.memory.usage import Usage

_MOST_BARS = 100


def plot_replay(memory: "ReplayMemory", out: PathLike, *, title: str = "") -> None:
    """Plots how often each transition was replayed, and the age of what was drawn.

    Args:
        memory: a replay memory, such as `agent.memory`.
        out: the PNG or SVG file to write.
        title: the figure's title.
    """
    usage = memory.usage()
    with drawing(out, 10, 3.6, dpi=110) as picture:
        picture.figure.suptitle(title)
        left, right = picture.figure.subplots(1, 2)
        _draw_replays(left, usage)
        _draw_ages(right, usage)


def _draw_replays(axes: "Axes", usage: "Usage") -> None:
    counts = usage.replays
    width = math.ceil(len(counts) / _MOST_BARS)
    starts = np.arange(0, len(counts), width)
    shares = np.add.reduceat(counts, starts) / max(1, counts.sum())
    axes.bar(starts + (width - 1) / 2, shares, width, color=COLOURS[0], log=width > 1)
    axes.set(xlabel="times replayed", ylabel="share of transitions")
    which = "have left the memory" if usage.evicted_replays.any() else "are still stored"
    axes.set_title(
        f"{counts.sum():,} transitions that {which}:\nmean {usage.mean_replays:.1f} replays, "
        f"{usage.share_never_replayed:.1%} never"
    )


def _draw_ages(axes: "Axes", usage: "Usage") -> None:
    shares = usage.ages / max(1, usage.ages.sum())
    width = usage.age_edges[1]
    axes.bar(usage.age_edges, shares, width, align="edge", color=COLOURS[1])
    axes.set(xlabel="age when drawn (transitions added since)", ylabel="share of draws")
    axes.set_title(f"{usage.ages.sum():,} draws:\nmean age {usage.mean_age:,.0f}")
