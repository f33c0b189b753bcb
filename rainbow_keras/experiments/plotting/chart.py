"""Drawing learning curves."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.experiments.plotting import statistics
from rainbow_keras.experiments.plotting.curves import AXES, Groups, Points
from rainbow_keras.figures import drawing, in_brief
from rainbow_keras.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

Lines = dict[str, float]  # the height of each reference line, by name

# Okabe and Ito's palette, which stays distinct under colour blindness, less its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_GRID_POINTS = 200  # at which the mean of several seeds is computed
_FAINT_POINTS = 1_000  # roughly the most that are drawn of each of several seeds
_WINDOWS_PER_RUN = 25  # sets the default length of the moving average
_TABLE_WIDTH = 178  # characters
_LABEL_WIDTH = 44  # characters
_MOST_TABLE_LINES = 60  # in the figure
_MOST_LABELS = 21  # of our curves, after which their colours and line styles repeat
_MOST_LABELS_INSIDE = 5  # a longer legend stands beside the axes


@dataclass
class Chart:
    """What a plot was asked to be. The fields are the arguments of `plot`."""

    out: PathLike
    x: str
    y: str
    smooth: int | None = None
    title: str | None = None
    note: str = ""
    others: Groups = field(default_factory=dict)  # the compared curves
    is_by_steps: bool = False  # whether our points are intervals of steps, and not episodes

    def __post_init__(self) -> None:
        OneOf(tuple(AXES))("x", self.x)
        OneOf(("score", "reward"))("y", self.y)
        if self.smooth is not None:
            Whole()("smooth", self.smooth)

    def count_by_steps(self) -> None:
        """For a task that never ends, which has no episodes to put on the x axis."""
        self.is_by_steps = True
        if self.x == "episode":
            self.x = "step"

    def save(
        self, env: str, unit: str, ours: Groups, lines: Lines, caption: str, table: str = ""
    ) -> None:
        """Draws our curves, the compared ones and the lines, with the table below them.

        `unit` is the label of the y axis.
        """
        rows = _fitted(table)
        with drawing(self.out, 10, 5 + 0.14 * len(rows), dpi=110) as picture:
            figure = picture.figure
            figure.suptitle(env if self.title is None else self.title)
            text = "\n".join(rows)
            figure.supxlabel(
                text, x=0.01, ha="left", family="monospace", fontsize=6.5, linespacing=1.4
            )
            axes = figure.subplots()
            window = self._window(ours)
            self._draw_curves(axes, ours, lines, window)
            self._label_axes(axes, unit)
            small_print = f"{self._method(ours, window)}\n{caption}\n{self.note}"
            axes.set_title(small_print.strip(), fontsize=8, color="0.3")

    def _window(self, ours: Groups) -> int:
        """The number of episodes in the moving average."""
        if self.smooth is not None:
            return self.smooth
        groups = [*ours.values(), *(seeds for seeds in self.others.values() if len(seeds) > 1)]
        longest = max(len(points.x) for seeds in groups for points in seeds)
        return max(1, longest // _WINDOWS_PER_RUN)

    def _draw_curves(self, axes: "Axes", ours: Groups, lines: Lines, window: int) -> None:
        styles = _styles()
        legend = []
        for label, seeds in ours.items():
            colour, dashes = next(styles)
            legend.append((_draw_group(axes, seeds, window, colour, dashes), label))
        if len(legend) > _MOST_LABELS:
            (blank,) = axes.plot([], [], linestyle="none")
            legend[_MOST_LABELS:] = [(blank, f"and {len(legend) - _MOST_LABELS:,} more")]
        our_seeds = [seed for seeds in ours.values() for seed in seeds]
        our_longest = max(our_seeds, key=lambda seed: len(seed.x))
        for label, seeds in self.others.items():
            colour, _ = next(styles)
            seeds = [_with_episodes(seed, our_longest) for seed in seeds]
            legend.append((_draw_group(axes, seeds, window, colour, "--"), label))
        for (name, level), dashes in zip(lines.items(), itertools.cycle(("--", ":", "-."))):
            line = axes.axhline(level, color="0.35", linestyle=dashes, linewidth=1)
            legend.append((line, f"{name} ({in_brief(level)})"))
        _draw_legend(axes, legend)

    def _label_axes(self, axes: "Axes", unit: str) -> None:
        axes.set(xlabel=AXES[self.x], ylabel=unit)
        if axes.dataLim.xmax >= 1e6:  # Matplotlib's own "1e7" in the corner is easy to miss
            axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1e6:g}")
            axes.set_xlabel(f"{AXES[self.x]}, in millions")
        axes.grid(alpha=0.25)

    def _method(self, ours: Groups, window: int) -> str:
        """Says what the lines are."""
        point = "interval" if self.is_by_steps else "episode"
        method = f"Moving average of {window} {point}s." if window > 1 else f"Each {point}."
        if self.is_by_steps:
            method = f"No episode has ended, so a point is an interval of 100 steps. {method}\n"
        compared = [seed for seeds in self.others.values() for seed in seeds]
        if window > 1 and any(seed.episodes is None for seed in compared):
            method += " Curves that count no episodes are averaged over the same spans.\n"
        if any(len(seeds) > 1 for seeds in (*ours.values(), *self.others.values())):
            method += " Faint: each seed. Bold: interquartile mean, with a 95% bootstrap interval."
        return method.strip()


def _fitted(table: str) -> list[str]:
    """The table's lines, wrapped to the figure's width, and no more than fit under a plot."""
    wrapper = textwrap.TextWrapper(_TABLE_WIDTH, subsequent_indent="    ")
    rows = [part for row in table.splitlines() for part in wrapper.wrap(row)]
    if len(rows) > _MOST_TABLE_LINES:
        rows[_MOST_TABLE_LINES:] = ["The table goes on in the .scores.csv beside this figure."]
    return rows


def _styles() -> Iterator[tuple[str, str]]:
    """A colour and a line style for each curve. The style changes when the colours run out."""
    for dashes in itertools.cycle(("-", "-.", ":")):
        for colour in COLOURS:
            yield colour, dashes


def _draw_legend(axes: "Axes", entries: list[tuple["Line2D", str]]) -> None:
    handles = [handle for handle, _ in entries]
    labels = [textwrap.fill(label, _LABEL_WIDTH) for _, label in entries]
    if len(entries) <= _MOST_LABELS_INSIDE:
        axes.legend(handles, labels, fontsize=8, frameon=True)
    else:
        axes.legend(
            handles, labels, fontsize=8, frameon=True, loc="upper left", bbox_to_anchor=(1, 1)
        )


def _draw_group(
    axes: "Axes", seeds: list[Points], window: int, colour: str, dashes: str
) -> "Line2D":
    """Draws the seeds of one curve, and returns its bold line."""
    smoothed = [_smoothed(seed, window) for seed in seeds]
    if len(seeds) == 1:
        _draw_faint(axes, seeds[0].x, seeds[0].y, colour)
        bold = smoothed[0]
    else:
        for seed in smoothed:
            every = max(1, len(seed.x) // _FAINT_POINTS)
            _draw_faint(axes, seed.x[::every], seed.y[::every], colour)
        grid, values = _on_one_grid(smoothed)
        low, high = statistics.bootstrap_interval(values)
        axes.fill_between(grid, low, high, color=colour, alpha=0.18, linewidth=0)
        bold = Points(grid, statistics.interquartile_mean(values))
    marker = "o" if len(bold.x) == 1 else ""  # a line of one point would be invisible
    (line,) = axes.plot(bold.x, bold.y, color=colour, linestyle=dashes, linewidth=2, marker=marker)
    return line


def _smoothed(seed: Points, window: int) -> Points:
    if window == 1:
        return seed
    return Points(seed.x, statistics.moving_average(seed.y, window, seed.episodes))


def _with_episodes(compared: Points, ours: Points) -> Points:
    """Gives points that have no episode numbers those that our run had reached at the same x.

    The moving average then spans as much of x in both curves, whether the file has a row for
    each episode or only a few points that were read off a figure.
    """
    if compared.episodes is not None or not len(ours.x) or ours.x[-1] <= 0:
        return compared
    counts = np.arange(len(ours.x) + 1)
    episodes = np.interp(compared.x, np.append(0, ours.x), counts)
    # Beyond the end of our run, episodes go on at its mean rate.
    beyond = np.maximum(compared.x - ours.x[-1], 0)
    episodes += beyond * counts[-1] / ours.x[-1]
    return compared._replace(episodes=episodes)


def _draw_faint(axes: "Axes", x: np.ndarray, y: np.ndarray, colour: str) -> None:
    axes.plot(x, y, color=colour, alpha=0.25, linewidth=0.7)


def _on_one_grid(seeds: list[Points]) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced values of x, and each seed's y at them, of shape (points, seeds).

    The grid lies only where every seed has data, so that the mean never jumps when one ends.
    """
    start = max(seed.x[0] for seed in seeds)
    end = min(seed.x[-1] for seed in seeds)
    grid = np.linspace(start, end, _GRID_POINTS if start <= end else 0)
    return grid, np.stack([np.interp(grid, seed.x, seed.y) for seed in seeds], axis=-1)
