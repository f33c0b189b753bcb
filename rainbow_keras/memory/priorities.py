"""The arithmetic before and after an update. It is compiled, as NumPy's calls would dominate."""

import numba
import numpy as np

MIN_PRIORITY = 1e-4  # added to |error|, so that no transition becomes impossible to draw


@numba.njit(cache=True)
def split_into_batches(drawn: np.ndarray, nb_batches: int, size: int) -> tuple[np.ndarray, bool]:
    """Returns the drawn slots batch by batch, and whether they all lie from 0 to `size` - 1.

    Draw i goes to batch i % nb_batches. Stratified draws come in sorted order, and in this way
    each batch still covers their whole range.
    """
    one_column_per_batch = drawn.astype(np.int64).reshape(-1, nb_batches)
    slots = one_column_per_batch.T.flatten()
    return slots, slots.min() >= 0 and slots.max() < size


@numba.njit(cache=True)
def write_priorities(
    priorities: np.ndarray,
    stored_serials: np.ndarray,
    slots: np.ndarray,
    drawn_serials: np.ndarray,
    errors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Sets `priorities[slots]` from the errors, except in slots that were overwritten meanwhile.

    Returns the slots written, their new priorities and the highest of those. If an error is not
    finite, nothing is written and the highest is NaN.
    """
    written_slots = np.empty(len(slots), np.int64)
    written_priorities = np.empty(len(slots))
    for error in errors:
        if not np.isfinite(error):
            return written_slots[:0], written_priorities[:0], np.nan
    nb_written = 0
    highest = 0.0
    for i in range(len(slots)):
        slot = slots[i]
        if stored_serials[slot] == drawn_serials[i]:
            priority = abs(np.float64(errors[i])) + MIN_PRIORITY
            priorities[slot] = priority
            written_slots[nb_written] = slot
            written_priorities[nb_written] = priority
            nb_written += 1
            highest = max(highest, priority)
    return written_slots[:nb_written], written_priorities[:nb_written], highest
