"""Reading a mask that is given for each dimension, in Gymnasium's form or in sb3-contrib's."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from rainbow_keras.actions.dimensions import count_dimensions, parts_of
from rainbow_keras.type_aliases import ActionMask, Json

GivenMask: TypeAlias = Any  # as an env gave it, before it is checked

# In the mask of a MultiBinary space, Gymnasium's 0 and 1 force that value, and 2 allows both.
_BINARY_ROWS = {0: [1, 0], 1: [0, 1], 2: [1, 1]}


def as_flags(mask: GivenMask) -> ActionMask:
    """A flat row of 0s and 1s, as booleans."""
    numbers = np.asarray(mask)
    flags = numbers.astype(bool)
    if not (flags == numbers).all():
        raise ValueError(f"action_mask must hold only True and False, or 1 and 0; got {mask!r}.")
    return flags


def is_flat(mask: GivenMask) -> bool:
    """Whether the mask is one row of numbers, and not a nest of rows."""
    if isinstance(mask, np.ndarray) and mask.dtype != object:
        return mask.ndim == 1
    return _is_sequence(mask) and all(map(np.isscalar, mask))


def per_dimension(mask: GivenMask, sizes: Sequence[int], layout: Json | None) -> ActionMask | None:
    """The masks of all dimensions end to end, or None if the mask is not of that kind."""
    entries = _entries(mask, list(sizes), layout or {"kind": "unknown"})
    return None if entries is None else as_flags(entries)


def of_combinations(legal: ActionMask, sizes: Sequence[int]) -> ActionMask:
    """A combination is legal if its choice in every dimension is."""
    combined = np.ones(1, bool)
    for dimension in np.split(legal, np.cumsum(sizes)[:-1]):
        combined = np.outer(combined, dimension).ravel()
    return combined


def _entries(mask: GivenMask, sizes: list[int], layout: Json) -> list[int] | None:
    if mask is None:  # Gymnasium's mask for a part that has none
        return [1] * sum(sizes)
    if "parts" in layout and not is_flat(mask):
        return _entries_of_parts(mask, sizes, layout)
    rows = _rows(mask)
    entries = [entry for row in rows for entry in row]
    is_binary = layout["kind"] == "MultiBinary" and len(entries) == len(sizes)
    if is_binary and all(entry in _BINARY_ROWS for entry in entries):
        return [flag for entry in entries for flag in _BINARY_ROWS[entry]]
    return entries if list(map(len, rows)) in (sizes, [sum(sizes)]) else None


def _entries_of_parts(mask: GivenMask, sizes: list[int], layout: Json) -> list[int] | None:
    masks = dict(enumerate(mask)) if _is_sequence(mask) else mask
    parts = dict(parts_of(layout))
    if not isinstance(masks, Mapping) or masks.keys() != parts.keys():
        return _entries(mask, sizes, {"kind": "unknown"})
    entries = []
    start = 0
    for key, part in parts.items():
        stop = start + count_dimensions(part)
        own = _entries(masks[key], sizes[start:stop], part)
        if own is None:
            return None
        entries += own
        start = stop
    return entries


def _rows(mask: GivenMask) -> list[list[int]]:
    """The innermost rows of a nest, in order."""
    if is_flat(mask):
        return [np.asarray(mask).tolist()]
    if not _is_sequence(mask):
        return []
    return [row for part in mask for row in _rows(part)]


def _is_sequence(mask: GivenMask) -> bool:
    if isinstance(mask, np.ndarray):
        return mask.ndim > 0
    return np.iterable(mask) and not isinstance(mask, str | Mapping)
