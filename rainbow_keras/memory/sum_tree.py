"""Binary trees over the slots: of sums, to draw in proportion in O(log N), and of maxima.

Each tree is one array. Node 1 is the root, and node i has the children 2i and 2i + 1. The second
half of the array holds the leaves, one for each slot.
"""

import numba
import numpy as np

_ROOT = 1
BYTES_PER_SLOT = 16  # a leaf, and on average one node above the leaves


class SumTree:
    """Each node holds the sum of its children."""

    def __init__(self, capacity: int) -> None:
        self._nodes = _empty_tree(capacity)

    @property
    def total(self) -> float:
        return self._nodes.item(_ROOT)

    def set(self, slots: np.ndarray, values: np.ndarray, exponent: float = 1.0) -> None:
        """Sets each slot's leaf to its value, raised to the exponent."""
        _set(self._nodes, slots, values, exponent, False)

    def find(self, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slot at each fraction of the running total, and that slot's share of the total."""
        return _find(self._nodes, fractions)


class MaxTree:
    """Each node holds the larger of its children."""

    def __init__(self, capacity: int) -> None:
        self._nodes = _empty_tree(capacity)

    @property
    def highest(self) -> float:
        return self._nodes.item(_ROOT)

    def set(self, slots: np.ndarray, values: np.ndarray) -> None:
        _set(self._nodes, slots, values, 1.0, True)


def _empty_tree(capacity: int) -> np.ndarray:
    nb_leaves = 2 ** (capacity - 1).bit_length()  # the capacity, rounded up to a power of 2
    return np.zeros(2 * nb_leaves)


# In a large tree, most of the time goes on waiting for RAM. Both functions move a whole batch by
# one level at a time, so that the CPU can wait for many nodes at once.


@numba.njit(cache=True)
def _set(
    nodes: np.ndarray, slots: np.ndarray, values: np.ndarray, exponent: float, of_maxima: bool
) -> None:
    """Writes the leaves, and then recomputes their ancestors up to the root."""
    nb_leaves = len(nodes) // 2
    current = slots + nb_leaves  # the node that each slot's path has reached
    for i in range(len(current)):
        nodes[current[i]] = values[i] ** exponent
    level_width = nb_leaves
    while level_width > 1:
        level_width //= 2
        for i in range(len(current)):
            parent = current[i] // 2
            left = nodes[2 * parent]
            right = nodes[2 * parent + 1]
            # Adding only the leaf's change to each sum would let rounding errors pile up.
            nodes[parent] = max(left, right) if of_maxima else left + right
            current[i] = parent


@numba.njit(cache=True)
def _find(nodes: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Descends from the root, to the right wherever the left child's sum is used up."""
    nb_leaves = len(nodes) // 2
    total = nodes[_ROOT]
    current = np.full(len(fractions), _ROOT, np.int64)
    remaining = fractions * total
    level_width = 1
    while level_width < nb_leaves:
        level_width *= 2
        for i in range(len(current)):
            left = 2 * current[i]
            # The second condition keeps a rounding error from leading into an empty subtree.
            go_right = (remaining[i] >= nodes[left]) & (nodes[left + 1] > 0)
            # This multiplies by 0 or 1, since the CPU would guess half of an `if`'s turns wrong.
            remaining[i] -= nodes[left] * go_right
            current[i] = left + go_right
    return current - nb_leaves, nodes[current] / total
