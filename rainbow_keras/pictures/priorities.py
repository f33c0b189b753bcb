"""How a memory's priorities are spread."""

import numpy as np
from matplotlib.axes import Axes

from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.memory import ReplayMemory


def priorities(memory: ReplayMemory, out: PathLike) -> Picture:
    """Draws a histogram of the priorities, and the share of their sum that the highest hold.

    Args:
        memory: a prioritized memory, such as `agent.memory` after some training.
        out: the file to write, a .png or an .svg.
    """
    highest_first = np.sort(getattr(memory, "priorities", []))[::-1]
    if len(highest_first) == 0:
        raise ValueError("The memory has no priorities. Pass agent.memory, after some training.")
    with drawing(out, 9, 3.3) as picture:
        left, right = picture.figure.subplots(1, 2)
        _draw_histogram(left, highest_first)
        _draw_shares(right, highest_first)
    return picture


def _draw_histogram(panel: Axes, highest_first: np.ndarray) -> None:
    edges = np.geomspace(highest_first[-1] / 2, highest_first[0] * 2, 50)
    panel.hist(highest_first, edges.tolist())
    panel.set(xscale="log", xlabel="priority: the last error", ylabel="transitions")
    panel.tick_params(which="minor", labelbottom=False)
    panel.set_title(f"{len(highest_first):,} transitions")


def _draw_shares(panel: Axes, highest_first: np.ndarray) -> None:
    """For each percentage of the transitions, the percentage of all priority that they hold."""
    cumulative = np.concatenate([[0], highest_first.cumsum()]) * 100 / highest_first.sum()
    percentages = np.linspace(0, 100, 201)
    shares = np.interp(percentages, np.linspace(0, 100, len(cumulative)), cumulative)
    panel.plot(percentages, shares, label="this memory")
    panel.plot([0, 100], [0, 100], "--", color="0.5", label="if all were equal")
    panel.set(xlabel="% of transitions, highest priority first", ylabel="% of all priority")
    panel.set_title(f"The top tenth holds {np.interp(10, percentages, shares):.0f}%")
    panel.legend(loc="lower right")
