"""How a memory's priorities are spread."""

import numpy as np

from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.memory import ReplayMemory


def priorities(memory: ReplayMemory, out: PathLike) -> Picture:
    """A histogram of the priorities, and the share of their sum that the highest ones hold."""
    ordered = np.sort(getattr(memory, "priorities", []))[::-1]
    if not len(ordered):
        raise ValueError("The memory has no priorities. Pass agent.memory, after some training.")
    with drawing(out, 9, 3.3) as picture:
        left, right = picture.figure.subplots(1, 2)
        left.hist(ordered, np.geomspace(ordered[-1] / 2, ordered[0] * 2, 50))
        left.set(xscale="log", xlabel="priority: the last error", ylabel="transitions")
        left.tick_params(which="minor", labelbottom=False)
        left.set_title(f"{len(ordered):,} transitions")

        percent = np.linspace(0, 100, 201)
        totals = np.concatenate([[0], ordered.cumsum()]) * 100 / ordered.sum()
        held = np.interp(percent, np.linspace(0, 100, len(totals)), totals)
        right.plot(percent, held, label="this memory")
        right.plot([0, 100], [0, 100], "--", color="0.5", label="if all were equal")
        right.set(xlabel="% of transitions, highest priority first", ylabel="% of all priority")
        right.set_title(f"The top tenth holds {np.interp(10, percent, held):.0f}%")
        right.legend(loc="lower right")
    return picture
