"""Drawing learning curves."""

import itertools
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.experiments.plotting import statistics as stats
from rainbow_keras.experiments.plotting.curves import AXES, Points
from rainbow_keras.figures import drawing, in_brief
from rainbow_keras.files import PathLike

Groups = dict[str, list[Points]]  # each label's seeds
Lines = dict[str, float]

# Okabe and Ito's palette, which stays distinct under colour blindness, less its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_Y_LABELS = {"score": "score (raw)", "reward": "reward"}
_GRID_POINTS = 200
_TABLE_WIDTH = 178  # characters


@dataclass
class Chart:
    """What a plot was asked to be."""

    out: PathLike
    x: str
    y: str
    smooth: int | None = None
    title: str | None = None
    note: str = ""
    others: Groups = field(default_factory=dict)

    def __post_init__(self) -> None:
        OneOf(tuple(AXES))("x", self.x)
        OneOf(tuple(_Y_LABELS))("y", self.y)
        if self.smooth is not None:
            Whole()("smooth", self.smooth)

    def save(self, env: str, ours: Groups, lines: Lines, caption: str, table: str = "") -> None:
        wrap = textwrap.TextWrapper(_TABLE_WIDTH, subsequent_indent="    ").wrap
        rows = [part for row in table.splitlines() for part in wrap(row)]
        with drawing(self.out, 10, 5 + 0.14 * len(rows), dpi=110) as picture:
            picture.figure.suptitle(env if self.title is None else self.title)
            look = {"family": "monospace", "fontsize": 6.5, "linespacing": 1.4}
            picture.figure.supxlabel("\n".join(rows), x=0.01, ha="left", **look)
            self._draw(picture.figure.subplots(), ours, lines, caption)

    def _draw(self, axes: Any, ours: Groups, lines: Lines, caption: str) -> None:
        logs = [*ours.values(), *(seeds for seeds in self.others.values() if len(seeds) > 1)]
        window = self.smooth or max(1, max(len(xs) for seeds in logs for xs, _ in seeds) // 25)
        looks = (
            {"color": colour, "linestyle": dashes}
            for dashes, colour in itertools.cycle(itertools.product(("-", "-.", ":"), COLOURS))
        )
        handles = [_draw_group(axes, seeds, window, next(looks)) for seeds in ours.values()]
        for seeds in self.others.values():
            # A log gets the same smoothing as ours; a few digitised points are drawn as they are.
            own_window = window if len(seeds[0][0]) >= 10 * window or len(seeds) > 1 else 1
            handles.append(_draw_group(axes, seeds, own_window, next(looks) | {"linestyle": "--"}))
        for level, dashes in zip(lines.values(), itertools.cycle(("--", ":", "-."))):
            handles.append(axes.axhline(level, color="0.35", linestyle=dashes, linewidth=1))
        labels = [
            *ours,
            *self.others,
            *(f"{name} ({in_brief(level)})" for name, level in lines.items()),
        ]
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(labels) > 5 else {}
        labels = [textwrap.fill(label, 44) for label in labels]
        axes.legend(handles, labels, fontsize=8, frameon=True, **place)

        axes.set(xlabel=AXES[self.x], ylabel=_Y_LABELS[self.y])
        if axes.dataLim.xmax >= 1e6:  # or Matplotlib would hide a "1e7" in the corner
            axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1e6:g}")
            axes.set_xlabel(f"{AXES[self.x]}, in millions")
        axes.grid(alpha=0.25)
        method = f"Moving average of {window} episodes." if window > 1 else "Each episode."
        if any(len(seeds) > 1 for seeds in logs):
            method += " Faint: each seed. Bold: interquartile mean, with a 95% bootstrap interval."
        axes.set_title(f"{method}\n{caption}\n{self.note}".strip(), fontsize=8, color="0.3")


def _draw_group(axes: Any, seeds: list[Points], window: int, look: dict[str, str]) -> Any:
    """Returns the bold line."""
    faint = {"color": look["color"], "alpha": 0.25, "linewidth": 0.7}
    smoothed = [(xs, stats.moving_average(ys, window)) for xs, ys in seeds]
    if len(seeds) == 1:
        axes.plot(*seeds[0], **faint)
        marker = "o" if len(seeds[0][0]) == 1 else ""
        return axes.plot(*smoothed[0], marker=marker, linewidth=2, **look)[0]
    for xs, ys in smoothed:
        every = max(1, len(xs) // 1_000)
        axes.plot(xs[::every], ys[::every], **faint)
    # Only where every seed has data, so that the mean never jumps when one drops out.
    start, end = max(xs[0] for xs, _ in seeds), min(xs[-1] for xs, _ in seeds)
    grid = np.linspace(start, end, _GRID_POINTS if start <= end else 0)
    values = np.stack([np.interp(grid, xs, ys) for xs, ys in smoothed], axis=-1)
    axes.fill_between(
        grid, *stats.bootstrap_interval(values), **faint | {"alpha": 0.18, "linewidth": 0}
    )
    return axes.plot(grid, stats.interquartile_mean(values), linewidth=2, **look)[0]
