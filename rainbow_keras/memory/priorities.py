"""The arithmetic around a draw, compiled: in NumPy, each line of it costs more than the draw."""

import numba
import numpy as np

MIN_PRIORITY = 1e-4  # added to |error|, so that no transition becomes impossible to draw


@numba.njit(cache=True)
def deal(drawn: np.ndarray, nb_batches: int, size: int) -> tuple[np.ndarray, bool]:
    """The slots batch by batch, and whether all are below `size`.

    They are dealt out like cards, so that each batch spans a draw that comes in sorted order.
    """
    slots = drawn.astype(np.int64).reshape(-1, nb_batches).T.flatten()
    return slots, slots.min() >= 0 and slots.max() < size


@numba.njit(cache=True)
def reprioritize(
    table: np.ndarray,
    occupants: np.ndarray,
    slots: np.ndarray,
    serials: np.ndarray,
    errors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Writes priorities into `table`, except where a slot has a new occupant.

    Returns the slots written, their priorities and the highest. If an error is not finite, nothing
    is written and the highest is NaN.
    """
    kept, priorities = np.empty(len(slots), np.int64), np.empty(len(slots))
    count, highest = 0, 0.0
    for error in errors:
        if not np.isfinite(error):
            return kept[:0], priorities[:0], np.nan
    for i in range(len(slots)):
        if occupants[slots[i]] == serials[i]:
            priority = abs(np.float64(errors[i])) + MIN_PRIORITY
            table[slots[i]] = priorities[count] = priority
            kept[count] = slots[i]
            count, highest = count + 1, max(highest, priority)
    return kept[:count], priorities[:count], highest
