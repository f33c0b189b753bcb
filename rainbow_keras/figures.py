"""What every figure shares: its look, and the file that it ends in. Matplotlib loads on use."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rainbow_keras.checks import OneOf
from rainbow_keras.files import PathLike, atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE: dict[Any, object] = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
}
# Matplotlib's own font has no Chinese, Japanese or Korean characters.
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "AppleGothic", "Malgun Gothic")


def in_brief(score: float) -> str:
    """The score with one decimal, or with three digits if it lies between -1 and 1."""
    if score == 0 or abs(score) >= 1:
        return f"{score:,.1f}"
    return f"{score:.3g}"


class Shown:
    """A file that works as a path, and that a notebook shows."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    __repr__ = __fspath__


class Picture(Shown):
    """A PNG or SVG file, and the Matplotlib figure that was saved to it."""

    figure: "Figure"

    def _repr_png_(self) -> bytes | None:
        return self.path.read_bytes() if self.path.suffix.lower() == ".png" else None

    def _repr_svg_(self) -> str | None:
        return self.path.read_text("utf-8") if self.path.suffix.lower() == ".svg" else None


def _label_log_axes_plainly(figure: "Figure") -> None:
    """The usual labels are mathtext, which our style would print as it is typed."""
    from matplotlib.ticker import LogFormatter, LogFormatterMathtext

    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter("{x:g}")
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(LogFormatter())


@contextlib.contextmanager
def drawing(out: PathLike, width: float, height: float, dpi: int = 90) -> Iterator[Picture]:
    """Yields an empty picture to draw on, and then saves it. The size is in inches."""
    from matplotlib import figure, font_manager, rc_context

    ending = OneOf((".png", ".svg"))(f"The ending of {out}", Path(out).suffix.lower())
    installed = font_manager.get_font_names()
    fonts = [font for font in _CJK_FONTS if font in installed]
    with rc_context(STYLE | {"font.family": ["DejaVu Sans", *fonts]}):
        picture = Picture(out)
        picture.figure = figure.Figure(figsize=(width, height), layout="constrained")
        yield picture
        _label_log_axes_plainly(picture.figure)
        with atomic(out) as partial:
            picture.figure.savefig(partial, format=ending.removeprefix("."), dpi=dpi)
