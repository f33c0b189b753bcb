"""What the pictures share: their look, and the file that they end in."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from rainbow_keras.checks import OneOf
from rainbow_keras.files import PathLike, atomic

STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
}


class Picture:
    """A picture on disk. It works as a path, a notebook shows it, and `figure` is Matplotlib's."""

    def __init__(self, path: PathLike, figure: Figure) -> None:
        self.path, self.figure = Path(path), figure

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return str(self.path)

    def _repr_png_(self) -> bytes | None:
        return self.path.read_bytes() if self.path.suffix.lower() == ".png" else None

    def _repr_svg_(self) -> str | None:
        return self.path.read_text("utf-8") if self.path.suffix.lower() == ".svg" else None


@contextlib.contextmanager
def drawing(out: PathLike, width: float, height: float) -> Iterator[Picture]:
    """Yields an empty picture of so many inches, and saves it afterwards."""
    ending = OneOf((".png", ".svg"))(f"The ending of {out}", Path(out).suffix.lower())
    with mpl.rc_context(STYLE):
        picture = Picture(out, Figure(figsize=(width, height), layout="constrained"))
        yield picture
        with atomic(out) as partial:
            picture.figure.savefig(partial, format=ending[1:], dpi=90)


def name_actions(names: Sequence[Any] | None, count: int) -> list[str]:
    if names is not None and (isinstance(names, str) or len(names) != count):
        raise ValueError(f"action_names must be a list of {count} names; got {names!r}.")
    return [f"action {i}" for i in range(count)] if names is None else list(map(str, names))


def action_colours(count: int) -> Any:
    if count <= 10:
        return mpl.colormaps["tab10"](range(count))
    return mpl.colormaps["turbo"].resampled(count)(range(count))
