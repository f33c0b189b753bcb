"""Slots kept in order of priority, with the slot at any rank found in O(log N).

The structure is a treap: a search tree by priority, and a heap by a hash of the slot, which keeps
it balanced. Each node counts its subtree, so a rank can be followed down from the root.
"""

import numba
import numpy as np

# Columns of the node table. Node 0 stands for "no node", and its LEFT points to the root.
LEFT, RIGHT, SIZE, KEY = range(4)
_FITS_IN_CACHE = 2**15  # nodes


class RankTree:
    """Rank 0 is the highest priority. Priorities are compared as float32; ties go by slot."""

    def __init__(self, capacity: int) -> None:
        self._nodes = np.zeros((capacity + 1, 4), np.int32)

    def __len__(self) -> int:
        return int(self._nodes[self._nodes[0, LEFT], SIZE])

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        # Positive floats sort like their bits, which lets a node be one row of integers.
        _set(self._nodes, slots, priorities.astype(np.float32).view(np.int32))

    def find(self, ranks: np.ndarray) -> np.ndarray:
        return _find(self._nodes, ranks)


@numba.njit(cache=True, inline="always")
def _height(node: int) -> np.uint64:
    mixed = np.uint64(node) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)


@numba.njit(cache=True, inline="always")
def _is_behind(key: int, node: int, other_key: int, other: int) -> int:
    return np.int64((key < other_key) | ((key == other_key) & (node > other)))  # type: ignore[return-value]


@numba.njit(cache=True, inline="always")
def _side(nodes: np.ndarray, node: int, other: int) -> int:
    """Whether `node` belongs to the LEFT of `other`, ahead of it, or to its RIGHT."""
    return _is_behind(nodes[node, KEY], node, nodes[other, KEY], other)


@numba.njit(cache=True)
def _insert(nodes: np.ndarray, node: int) -> None:
    parent, side = 0, LEFT
    while nodes[parent, side] and _height(nodes[parent, side]) > _height(node):
        parent = nodes[parent, side]
        nodes[parent, SIZE] += 1
        side = _side(nodes, node, parent)
    below = nodes[parent, side]
    nodes[parent, side] = node
    nodes[node, SIZE] = nodes[below, SIZE] + 1
    _split(nodes, below, node)


@numba.njit(cache=True)
def _split(nodes: np.ndarray, subtree: int, node: int) -> None:
    """Divides `subtree` into the two children of `node`."""
    nb_ahead, current = 0, subtree
    while current:
        side = _side(nodes, node, current)
        nb_ahead += side * (nodes[nodes[current, LEFT], SIZE] + 1)
        current = nodes[current, side]
    nb_behind = nodes[subtree, SIZE] - nb_ahead

    ahead, ahead_side, behind, behind_side = node, LEFT, node, RIGHT
    current = subtree
    while current:
        if _side(nodes, current, node) == LEFT:
            nodes[ahead, ahead_side] = current
            nodes[current, SIZE] = nb_ahead
            nb_ahead -= nodes[nodes[current, LEFT], SIZE] + 1
            ahead, ahead_side, current = current, RIGHT, nodes[current, RIGHT]
        else:
            nodes[behind, behind_side] = current
            nodes[current, SIZE] = nb_behind
            nb_behind -= nodes[nodes[current, RIGHT], SIZE] + 1
            behind, behind_side, current = current, LEFT, nodes[current, LEFT]
    nodes[ahead, ahead_side] = nodes[behind, behind_side] = 0


@numba.njit(cache=True)
def _remove(nodes: np.ndarray, node: int) -> None:
    parent, side = 0, LEFT
    while nodes[parent, side] != node:
        parent = nodes[parent, side]
        nodes[parent, SIZE] -= 1
        side = _side(nodes, node, parent)
    left, right = nodes[node, LEFT], nodes[node, RIGHT]
    while left and right:  # zip the two children together
        size = nodes[left, SIZE] + nodes[right, SIZE]
        if _height(left) > _height(right):
            nodes[parent, side] = left
            parent, side, left = left, RIGHT, nodes[left, RIGHT]
        else:
            nodes[parent, side] = right
            parent, side, right = right, LEFT, nodes[right, LEFT]
        nodes[parent, SIZE] = size
    nodes[parent, side] = left if left else right


# In a large tree the time goes on cache misses. So a batch descends one level at a time, which
# lets its misses overlap.


@numba.njit(cache=True)
def _fetch_paths(nodes: np.ndarray, slots: np.ndarray, keys: np.ndarray) -> int:
    """Brings into the cache the path to where each key belongs. Returns the nodes visited."""
    places = np.full(len(slots), nodes[0, LEFT])
    visited, moving = 0, 1
    while moving:
        moving = 0
        for i in range(len(slots)):
            place = places[i]
            behind = _is_behind(keys[i], slots[i] + 1, nodes[place, KEY], place)
            places[i] = nodes[place, behind] * (place != 0)
            moving += place != 0
        visited += moving
    return visited


@numba.njit(cache=True)
def _set(nodes: np.ndarray, slots: np.ndarray, keys: np.ndarray) -> int:
    visited = 0  # returned only so that the compiler keeps the fetching
    if len(nodes) > _FITS_IN_CACHE:
        visited = _fetch_paths(nodes, slots, keys)
    for i in range(len(slots)):
        node = slots[i] + 1
        if nodes[node, SIZE]:
            _remove(nodes, node)
        nodes[node, KEY] = keys[i]
        _insert(nodes, node)
    return visited


@numba.njit(cache=True)
def _find(nodes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    places, ranks = np.full(len(ranks), np.int64(nodes[0, LEFT])), ranks.copy()
    moving = 1
    while moving:
        moving = 0
        for i in range(len(ranks)):
            place = places[i]
            nb_ahead = nodes[nodes[place, LEFT], SIZE]
            goes_on = (ranks[i] != nb_ahead) & (place != 0)
            side = np.int64(ranks[i] > nb_ahead)
            ranks[i] -= side * (nb_ahead + 1)
            places[i] = nodes[place, side] if goes_on else place
            moving += goes_on
    return places - 1
