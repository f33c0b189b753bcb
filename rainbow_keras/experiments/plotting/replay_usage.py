"""Drawing how a memory was used."""

from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments.plotting.chart import COLOURS
from rainbow_keras.figures import drawing
from rainbow_keras.files import PathLike

if TYPE_CHECKING:
    from rainbow_keras.memory import ReplayMemory

_MOST_BARS = 100


def plot_replay(memory: "ReplayMemory", out: PathLike, *, title: str = "") -> None:
    """Two histograms: how often each transition was replayed, and the age of what was drawn."""
    usage = memory.usage()
    with drawing(out, 10, 3.6, dpi=110) as picture:
        picture.figure.suptitle(title)
        left, right = picture.figure.subplots(1, 2)

        counts = usage.replays
        width = -(-len(counts) // _MOST_BARS)
        starts = np.arange(0, len(counts), width)
        shares = np.add.reduceat(counts, starts) / max(1, counts.sum())
        left.bar(starts + (width - 1) / 2, shares, width, color=COLOURS[0], log=width > 1)
        whose = "have left the memory" if usage.evicted_replays.any() else "are still stored"
        left.set(xlabel="times replayed", ylabel="share of transitions")
        left.set_title(
            f"{counts.sum():,} transitions that {whose}:\nmean {usage.mean_replays:.1f} replays, "
            f"{usage.share_never_replayed:.1%} never"
        )

        shares = usage.ages / max(1, usage.ages.sum())
        right.bar(usage.age_edges, shares, usage.age_edges[1], align="edge", color=COLOURS[1])
        right.set(xlabel="age when drawn (transitions added since)", ylabel="share of draws")
        right.set_title(f"{usage.ages.sum():,} draws:\nmean age {usage.mean_age:,.0f}")
