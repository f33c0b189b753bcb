"""Drawing learning curves. Matplotlib loads only when one is saved."""

import itertools
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf
from rainbow_keras.experiments.plotting import statistics as stats
from rainbow_keras.files import PathLike, atomic

Points = tuple[np.ndarray, np.ndarray]

# Okabe and Ito's palette, which stays distinct under colour blindness, less its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "AppleGothic", "Malgun Gothic")
_GRID_POINTS = 200
_TABLE_WIDTHS = (30, 12, 20, 8, 20, 8, 42)  # characters


@dataclass(frozen=True)
class Series:
    label: str
    seeds: list[Points]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    groups: list[Series]
    others: list[Series]
    lines: dict[str, float]
    smooth: int | None
    caption: str
    table: list[list[str]] = field(default_factory=list)

    def save(self, path: PathLike) -> None:
        import matplotlib as mpl
        from matplotlib import font_manager
        from matplotlib.figure import Figure

        installed = font_manager.get_font_names()
        style: Any = {
            "text.parse_math": False,  # a $ in a label is a dollar sign
            "text.usetex": False,
            "svg.fonttype": "none",
            "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)],
        }
        cells = [list(map(textwrap.fill, row, _TABLE_WIDTHS)) for row in self.table]
        heights = [1 + max(cell.count("\n") for cell in row) for row in cells]
        table_inches = 0.16 * sum(heights) + 0.08 * len(heights)
        with mpl.rc_context(style), atomic(path) as partial:
            figure = Figure(figsize=(10, 5 + table_inches), layout="constrained")
            if cells:
                # Laid out apart, so that a legend beside the curves does not narrow the table.
                rows = figure.add_gridspec(2, height_ratios=[5, table_inches])
                above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
                axes = above.subplots()
                _draw_table(below.subplots(), cells, heights)
            else:
                axes = figure.subplots()
            self._draw_curves(axes)
            figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=110)

    def _draw_curves(self, axes: Any) -> None:
        logs = self.groups + [other for other in self.others if len(other.seeds) > 1]
        longest = max(len(xs) for group in logs for xs, _ in group.seeds)
        window = self.smooth or max(1, longest // 25)
        looks = (
            {"color": colour, "linestyle": dashes}
            for dashes, colour in itertools.cycle(itertools.product(("-", "-.", ":"), COLOURS))
        )
        legend = [(_draw_group(axes, g.seeds, window, next(looks)), g.label) for g in self.groups]
        for other in self.others:
            # A log gets the same smoothing as ours; a few digitised points are drawn as they are.
            length = len(other.seeds[0][0])
            own_window = window if length >= 10 * window or len(other.seeds) > 1 else 1
            look = next(looks) | {"linestyle": "--"}
            legend.append((_draw_group(axes, other.seeds, own_window, look), other.label))
        for (name, level), dashes in zip(self.lines.items(), itertools.cycle(("--", ":", "-."))):
            line = axes.axhline(level, color="0.35", linestyle=dashes, linewidth=1)
            legend.append((line, f"{name} ({level:,.1f})"))

        method = f"Moving average of {window} episodes." if window > 1 else "Each episode."
        if any(len(group.seeds) > 1 for group in self.groups + self.others):
            method += " Faint: each seed. Bold: interquartile mean, with a 95% bootstrap interval."
        axes.set(xlabel=self.x_label, ylabel=self.y_label)
        if axes.dataLim.xmax >= 1e6:  # or Matplotlib would hide a "1e7" in the corner
            axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1e6:g}")
            axes.set_xlabel(f"{self.x_label}, in millions")
        axes.figure.suptitle(self.title)
        axes.set_title(f"{method}\n{self.caption}", fontsize=8, color="0.3")
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        place = {"loc": "best"}
        if len(legend) > 5:
            place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}  # type: ignore[dict-item]
        handles, labels = zip(*legend, strict=True)
        axes.legend(handles, [textwrap.fill(label, 44) for label in labels], fontsize=8, **place)


def check_picture_name(path: PathLike) -> None:
    OneOf((".png", ".svg"))(f"The ending of {path}", Path(path).suffix.lower())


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


def _draw_table(axes: Any, cells: list[list[str]], heights: list[int]) -> None:
    axes.axis("off")
    widths = [
        2 + max(len(line) for cell in column for line in cell.split("\n"))
        for column in zip(*cells, strict=True)
    ]
    table = axes.table(cells, colWidths=widths, cellLoc="left", edges="B", bbox=(0, 0, 1, 1))
    table.auto_set_font_size(False)
    for (row, _), cell in table.get_celld().items():
        cell.set(height=heights[row] + 0.5, edgecolor="0.8")
        cell.set_text_props(fontsize=7.5, fontweight="bold" if row == 0 else "normal")
        cell.PAD = 0.02
