"""Binary trees over the slots: of sums, to draw in proportion in O(log N), and of maxima."""

import numba
import numpy as np


class SumTree:
    """Node i has children 2i and 2i + 1. Node 1 is the root, and the second half are leaves."""

    def __init__(self, capacity: int) -> None:
        self._nodes = np.zeros(2 << (capacity - 1).bit_length())

    def set(self, slots: np.ndarray, values: np.ndarray, exponent: float = 1.0) -> None:
        _set(self._nodes, slots, values, exponent, False)

    def find(self, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slot at each fraction of the running total, and that slot's share of the total."""
        return _find(self._nodes, fractions)

    @property
    def total(self) -> float:
        return self._nodes.item(1)


class MaxTree:
    """The same layout, with each node the larger of its children."""

    def __init__(self, capacity: int) -> None:
        self._nodes = np.zeros(2 << (capacity - 1).bit_length())

    def set(self, slots: np.ndarray, values: np.ndarray) -> None:
        _set(self._nodes, slots, values, 1.0, True)

    @property
    def highest(self) -> float:
        return self._nodes.item(1)


# Both kernels move a whole batch one level at a time, so that its cache misses overlap.


@numba.njit(cache=True)
def _set(
    nodes: np.ndarray, slots: np.ndarray, values: np.ndarray, exponent: float, of_maxima: bool
) -> None:
    width = len(nodes) // 2
    path = slots + width
    for i in range(len(path)):
        nodes[path[i]] = values[i] ** exponent
    while width > 1:
        width //= 2
        for i in range(len(path)):
            path[i] //= 2
            left, right = nodes[2 * path[i]], nodes[2 * path[i] + 1]
            # Summed afresh: adding differences would let rounding errors pile up.
            nodes[path[i]] = max(left, right) if of_maxima else left + right


@numba.njit(cache=True)
def _find(nodes: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    path = np.ones(len(fractions), np.int64)
    remaining = fractions * nodes[1]
    width = 1
    while width < len(nodes) // 2:
        width *= 2
        for i in range(len(path)):
            left = 2 * path[i]
            # Rounding must never lead into an empty subtree.
            go_right = (remaining[i] >= nodes[left]) & (nodes[left + 1] > 0)
            remaining[i] -= nodes[left] * go_right
            path[i] = left + go_right
    return path - width, nodes[path] / nodes[1]
