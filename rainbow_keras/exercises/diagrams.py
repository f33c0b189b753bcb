"""The diagrams of notebooks/build_rainbow.ipynb. A notebook that is uploaded alone has no files."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.checks import OneOf
from rainbow_keras.learning.heads.c51 import project

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE = "#CFE5F3"
_ORANGE = "#FBDDC3"
_GREY = "0.92"

Place = tuple[float, float]


def diagram(name: str) -> None:
    """Draws a diagram in a new Matplotlib figure, which a notebook then shows.

    Args:
        name: "loop", "dueling", "sum tree" or "projection".
    """
    import matplotlib.pyplot as plt

    draw = _DIAGRAMS[OneOf(tuple(_DIAGRAMS))("name", name)]
    _, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    draw(axes)


class _Sketch:
    """Boxes of text, and arrows between them, on a sheet of 10 by 4."""

    def __init__(self, axes: "Axes") -> None:
        self._axes = axes
        axes.set(xlim=(0, 10), ylim=(0, 4))
        axes.set_axis_off()
        self._boxes: dict = {}  # by their places

    def box(self, place: Place, text: str, colour: str = _GREY) -> Place:
        style = {"boxstyle": "round,pad=0.5", "facecolor": colour, "edgecolor": "0.4"}
        self._boxes[place] = self._axes.text(*place, text, ha="center", va="center", bbox=style)
        return place

    def arrow(self, start: Place, end: Place, bend: float = 0, colour: str = "0.3") -> None:
        style = {
            "arrowstyle": "-|>",
            "color": colour,
            "connectionstyle": f"arc3,rad={bend}",
            "patchA": self._boxes[start].get_bbox_patch(),
            "patchB": self._boxes[end].get_bbox_patch(),
        }
        self._axes.annotate("", end, start, arrowprops=style)

    def note(self, place: Place, text: str, colour: str = "0.25") -> None:
        self._axes.text(*place, text, ha="center", va="center", fontsize=9, color=colour)


def _loop(axes: "Axes") -> None:
    sketch = _Sketch(axes)
    env = sketch.box((1.0, 3.3), "environment")
    online = sketch.box((5.2, 3.3), "online network", _BLUE)
    target = sketch.box((8.9, 3.3), "target network", _BLUE)
    memory = sketch.box((1.0, 0.6), "replay memory", _ORANGE)
    loss = sketch.box((5.2, 0.6), "loss: (target - Q)²")
    sketch.arrow(env, online, bend=-0.15)
    sketch.note((3.0, 3.9), "state")
    sketch.arrow(online, env, bend=-0.15)
    sketch.note((3.0, 2.7), "1. act")
    sketch.arrow(env, memory)
    sketch.note((1.75, 1.9), "2. store the\ntransition")
    sketch.arrow(memory, loss)
    sketch.note((3.05, 0.85), "3. draw a batch")
    sketch.arrow(target, loss)
    sketch.note((8.0, 1.6), "4. compute\nthe targets")
    sketch.arrow(loss, online)
    sketch.note((4.45, 1.9), "5. change\nthe weights")
    sketch.arrow(online, target)
    sketch.note((7.05, 3.7), "6. copy, now\nand then")


def _dueling(axes: "Axes") -> None:
    sketch = _Sketch(axes)
    state = sketch.box((0.4, 2), "state")
    shared = sketch.box((2.1, 2), "shared\nlayers", _BLUE)
    value = sketch.box((4.9, 3.2), "value stream\nV = 10", _BLUE)
    advantages = sketch.box((4.9, 0.8), "advantage stream\nA = 1, 2, 6", _ORANGE)
    joined = sketch.box((8.4, 2), "Q = V + A - mean(A)\nQ = 8, 9, 13")
    sketch.arrow(state, shared)
    for stream in (value, advantages):
        sketch.arrow(shared, stream)
        sketch.arrow(stream, joined)
    sketch.note((7.4, 3.3), "one number for the state")
    sketch.note((7.7, 0.7), "one number for each action")


def _sum_tree(axes: "Axes") -> None:
    sketch = _Sketch(axes)
    nodes = [0, 10, 3, 7, 1, 2, 3, 4]
    places = [(0, 0), (5, 3.5), (2.6, 2.2), (7.4, 2.2), *((x, 0.9) for x in (1.4, 3.8, 6.2, 8.6))]
    path = (1, 3, 6)
    for node in range(1, len(nodes)):
        sketch.box(places[node], f"node {node}: {nodes[node]}", _ORANGE if node in path else _GREY)
        if node > 1:
            colour = "#D55E00" if node in path else "0.6"
            sketch.arrow(places[node // 2], places[node], colour=colour)
    for slot in range(4):
        sketch.note((places[4 + slot][0], 0.3), f"slot {slot}")
    sketch.note(
        (8.0, 3.2), "A mass of 4 is beyond the left child's 3.\nGo right, with 1.", "#A04700"
    )
    sketch.note((5.3, 1.65), "1 is within 3.\nGo left.", "#A04700")


def _projection(axes: "Axes") -> None:
    atoms = np.array([0, 2, 4, 6, 8], np.float32)
    probabilities = np.array([0, 0.2, 0.5, 0.3, 0], np.float32)
    returns = 2.5 + 0.5 * atoms
    projected = np.array(project(probabilities[None], returns[None], atoms))[0]
    steps = [
        ("1. The next state's distribution", atoms, probabilities),
        ("2. Each atom z moves to 2.5 + 0.5 z", returns, probabilities),
        ("3. Its two neighbours share it", atoms, projected),
    ]
    axes.set_axis_off()
    for index, (title, places, heights) in enumerate(steps):
        panel = axes.inset_axes((index / 3, 0, 0.29, 1))
        bars = panel.bar(places[heights > 0], heights[heights > 0], 0.6, color=f"C{index}")
        panel.bar_label(bars, fmt="%.3g", fontsize=9)
        panel.set(xticks=atoms, xlim=(-1, 9), xlabel="return", yticks=[], ylim=(0, 0.7))
        panel.set_title(title, fontsize=9)
        panel.grid(axis="x", alpha=0.4)


_DIAGRAMS: dict[str, Callable[["Axes"], None]] = {
    "loop": _loop,
    "dueling": _dueling,
    "sum tree": _sum_tree,
    "projection": _projection,
}
