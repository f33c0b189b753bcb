"""Slots kept in order of priority, with the slot at any rank found in O(log N).

The structure is a treap: a search tree by priority, and a heap by a hash of the slot, which keeps
it balanced. Each node counts its subtree, so a rank can be followed down from the root.
"""

import numba
import numpy as np

# Columns of the node table. Node 0 stands for "no node", and its LEFT points to the root.
LEFT, RIGHT, SIZE, KEY = range(4)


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
def _side(nodes: np.ndarray, node: int, other: int) -> int:
    """Whether `node` belongs to the LEFT of `other`, ahead of it, or to its RIGHT."""
    key, other_key = nodes[node, KEY], nodes[other, KEY]
    return np.int64((key < other_key) | ((key == other_key) & (node > other)))  # type: ignore[return-value]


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


@numba.njit(cache=True)
def _set(nodes: np.ndarray, slots: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(slots)):
        node = slots[i] + 1
        if nodes[node, SIZE]:
            _remove(nodes, node)
        nodes[node, KEY] = keys[i]
        _insert(nodes, node)


@numba.njit(cache=True)
def _find(nodes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    slots = np.empty(len(ranks), np.int64)
    for i in range(len(ranks)):
        rank, node = ranks[i], nodes[0, LEFT]
        while node:
            nb_ahead = nodes[nodes[node, LEFT], SIZE]
            if rank == nb_ahead:
                break
            side = np.int64(rank > nb_ahead)
            rank -= side * (nb_ahead + 1)
            node = nodes[node, side]
        slots[i] = node - 1
    return slots
