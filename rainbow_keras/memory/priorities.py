"""The arithmetic around a draw, compiled: in NumPy, each line of it costs more than the draw."""

import numba
import numpy as np

MIN_PRIORITY = 1e-4  # added to |error|, so that no transition becomes impossible to draw


@numba.njit(cache=True)
def deal(
    drawn: np.ndarray, chances: np.ndarray | None, nb_batches: int, beta: float, size: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The slots batch by batch, their importance weights, and whether all are below `size`.

    They are dealt out like cards, so that each batch spans a draw that comes in sorted order.
    """
    batch_size = len(drawn) // nb_batches
    slots, weights = np.empty(len(drawn), np.int64), np.ones(len(drawn), np.float32)
    valid = True
    for batch in range(nb_batches):
        first = batch * batch_size
        for i in range(batch_size):
            slots[first + i] = drawn[batch + i * nb_batches]
            valid &= 0 <= slots[first + i] < size
        if chances is not None:
            own = chances[batch::nb_batches]
            least = own.min()
            for i in range(batch_size):  # (N P)^-beta, divided by the batch's largest
                weights[first + i] = (least / own[i]) ** beta
    return slots, weights, valid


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
