"""Slots kept in order of priority, with the slot at any rank found in O(log N).

The structure is a treap: a search tree by priority, and a heap by a hash of the slot, which keeps
it balanced. Each node counts its left subtree, so a rank can be followed down from the root.
"""

import numba
import numpy as np

# Columns of the node table. Node 0 stands for "no node", and its LEFT points to the root.
# AHEAD is the size of the left subtree. KEY is 0 until the slot is filled.
LEFT, RIGHT, AHEAD, KEY = range(4)
_FITS_IN_CACHE = 2**15  # nodes


class RankTree:
    """Rank 0 is the highest priority. Priorities are compared as float32; ties go by slot."""

    def __init__(self, capacity: int) -> None:
        self._nodes = np.zeros((capacity + 1, 4), np.int32)

    def __len__(self) -> int:
        return int(self._nodes[0, AHEAD])

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Priorities must be positive."""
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
    parent, side, height = 0, LEFT, _height(node)
    nodes[0, AHEAD] += 1
    while nodes[parent, side] and _height(nodes[parent, side]) > height:
        parent = nodes[parent, side]
        side = _side(nodes, node, parent)
        nodes[parent, AHEAD] += 1 - side
    below = nodes[parent, side]
    nodes[parent, side] = node
    _split(nodes, below, node)


@numba.njit(cache=True, inline="always")
def _split(nodes: np.ndarray, subtree: int, node: int) -> None:
    """Divides `subtree` into the two children of `node`."""
    nb_ahead, current = 0, subtree
    while current:
        side = _side(nodes, node, current)
        nb_ahead += side * (nodes[current, AHEAD] + 1)
        current = nodes[current, side]
    nodes[node, AHEAD] = nb_ahead

    ahead, ahead_side, behind, behind_side = node, LEFT, node, RIGHT
    current = subtree
    while current:
        if _side(nodes, current, node) == LEFT:
            nodes[ahead, ahead_side] = current
            nb_ahead -= nodes[current, AHEAD] + 1
            ahead, ahead_side, current = current, RIGHT, nodes[current, RIGHT]
        else:
            nodes[behind, behind_side] = current
            nodes[current, AHEAD] -= nb_ahead
            behind, behind_side, current = current, LEFT, nodes[current, LEFT]
    nodes[ahead, ahead_side] = nodes[behind, behind_side] = 0


@numba.njit(cache=True)
def _remove(nodes: np.ndarray, node: int) -> None:
    parent, side = 0, LEFT
    nodes[0, AHEAD] -= 1
    while nodes[parent, side] != node:
        parent = nodes[parent, side]
        side = _side(nodes, node, parent)
        nodes[parent, AHEAD] -= 1 - side
    left, right, left_size = nodes[node, LEFT], nodes[node, RIGHT], nodes[node, AHEAD]
    while left and right:  # zip the two children together
        if _height(left) > _height(right):
            nodes[parent, side] = left
            left_size -= nodes[left, AHEAD] + 1
            parent, side, left = left, RIGHT, nodes[left, RIGHT]
        else:
            nodes[parent, side] = right
            nodes[right, AHEAD] += left_size
            parent, side, right = right, LEFT, nodes[right, LEFT]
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
        if nodes[node, KEY]:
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
            nb_ahead = nodes[place, AHEAD]
            goes_on = (ranks[i] != nb_ahead) & (place != 0)
            side = np.int64(ranks[i] > nb_ahead)
            ranks[i] -= side * (nb_ahead + 1)
            places[i] = nodes[place, side] if goes_on else place
            moving += goes_on
    return places - 1
