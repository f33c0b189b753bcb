"""Listing the values that each dimension of a Gymnasium action space may take."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from rainbow_keras.actions.dimensions import Dimensions, Values
from rainbow_keras.envs.spaces import Space, is_a
from rainbow_keras.type_aliases import Json

_USUAL_BINS = 5  # values for each dimension of a Box of floats
_MOST_WHOLE_NUMBERS = 101  # for each dimension of a Box of integers
_MOST_VALUES = 100_000  # over all dimensions
_ARRAYS = ("Box", "MultiDiscrete", "MultiBinary")

# Envs write "no bound" as the largest number of some dtype. These two are below all of those.
_HUGE_FLOAT = 1e30
_HUGE_INTEGER = 2**31 - 1


def discretize(space: Space, bins: int | Iterable[int] | None = None) -> Dimensions:
    """The dimensions of an action space.

    Args:
        space: a `Discrete`, `MultiDiscrete`, `MultiBinary` or bounded `Box`, or a `Tuple` or
            `Dict` of those.
        bins: the most values that a dimension of a `Box` gets, evenly spaced from end to end. It
            is one number, or a number for each dimension of the whole space.
    """
    layout = _layout(space)
    given = bins if isinstance(bins, Iterable) else ()
    usual = None if isinstance(bins, Iterable) else bins
    each_bins = itertools.chain(given, itertools.repeat(usual))
    values = []
    nb_values = 0
    for dimension in _values(space, each_bins):
        values.append(dimension)
        nb_values += len(dimension)
        if nb_values > _MOST_VALUES and layout["kind"] != "Discrete":
            raise ValueError(_too_many(space))
    return Dimensions(layout, values)


def has_box(space: Space) -> bool:
    if is_a(space, "Tuple") or is_a(space, "Dict"):
        return any(map(has_box, _parts(space).values()))
    return is_a(space, "Box")


def _parts(space: Space) -> dict[str | int, Space]:
    return dict(space.spaces.items() if is_a(space, "Dict") else enumerate(space.spaces))


def _layout(space: Space) -> Json:
    if is_a(space, "Discrete"):
        return {"kind": "Discrete"}
    if is_a(space, "Tuple"):
        return {"kind": "Tuple", "parts": list(map(_layout, space.spaces))}
    if is_a(space, "Dict"):
        parts = list(map(_layout, space.spaces.values()))
        return {"kind": "Dict", "keys": list(space.spaces), "parts": parts}
    for kind in _ARRAYS:
        if is_a(space, kind):
            shape = list(map(int, space.shape))
            return {"kind": kind, "shape": shape, "dtype": np.dtype(space.dtype).name}
    raise ValueError(f"Actions from {space} need a processor of your own, with process_action.")


def _values(space: Space, each_bins: Iterator[int | None]) -> Iterator[Values]:
    """Each dimension takes one entry of `each_bins`, whether or not it is of a `Box`."""
    if is_a(space, "Tuple") or is_a(space, "Dict"):
        for part in _parts(space).values():
            yield from _values(part, each_bins)
    elif is_a(space, "Box"):
        _require_bounds(space)
        for low, high in zip(space.low.ravel(), space.high.ravel(), strict=True):
            yield _evenly_spaced(low, high, next(each_bins), space)
    else:
        sizes = np.broadcast_to(_sizes(space), space.shape).ravel().tolist()
        starts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()
        for start, size in zip(starts, sizes, strict=True):
            next(each_bins)
            yield range(start, start + size)


def _sizes(space: Space) -> int | np.ndarray:
    if is_a(space, "MultiBinary"):
        return 2
    return space.n if is_a(space, "Discrete") else space.nvec


def _evenly_spaced(low: np.number, high: np.number, bins: int | None, box: Space) -> Values:
    if box.dtype.kind != "f":
        whole_numbers = range(int(low), int(high) + 1)
        bins = bins or _MOST_WHOLE_NUMBERS
        if len(whole_numbers) <= bins:
            return whole_numbers
    bins = max(2, bins or _USUAL_BINS)
    if bins > _MOST_VALUES:
        raise ValueError(_too_many(box))
    if box.dtype.kind != "f":
        return np.linspace(int(low), int(high), bins).round().astype(int).tolist()
    precision = np.result_type(box.dtype, np.float32)  # a width may overflow in float16
    grid = np.linspace(precision.type(low), precision.type(high), bins)
    return np.unique(grid.astype(box.dtype).clip(low, high)).tolist()


def _require_bounds(box: Space) -> None:
    huge: float = _HUGE_INTEGER
    if box.dtype.kind == "f":
        huge = min(_HUGE_FLOAT, float(np.finfo(box.dtype).max))
    size = np.abs(np.array([box.low, box.high], float)).max(initial=0)
    # Gymnasium stores the infinite bound of an integer Box as the dtype's last number.
    is_bounded = np.all(getattr(box, "bounded_below", True) & getattr(box, "bounded_above", True))
    if not (is_bounded and math.isfinite(size) and size < huge):
        raise ValueError(f"{box} is unbounded. Pass a Box with the bounds to act within.")


def _too_many(space: Space) -> str:
    return (
        f"{space} has more values over all its dimensions than the limit of {_MOST_VALUES:,}. "
        "Lower action_bins, or list the useful actions in a processor of your own."
    )
