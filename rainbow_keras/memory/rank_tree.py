"""Slots kept in order of priority, with the slot at any rank found in O(log N).

The structure is a B+ tree that counts the entries under each child. An entry is one integer, which
sorts by priority and then by slot. Full nodes split, but sparse ones never merge: when the leaves
run out, the tree is packed afresh. That comes at most once in capacity / 2 changes.
"""

import math

import numba
import numpy as np

WIDTH = 32  # of a node. Wide nodes mean few cache misses, and a scan of one has no branches.
_HALF = WIDTH // 2
_NONE = np.iinfo(np.int64).max  # fills the unused end of a node, and sorts last
_SLOT_BITS = 2**32 - 1
_FITS_IN_CACHE = 2**15  # entries


class RankTree:
    """Rank 0 is the highest priority. Priorities are compared as float32; ties go by slot."""

    def __init__(self, capacity: int) -> None:
        nb_nodes = [3 * capacity // WIDTH + 2]  # per level; the leaves have room to spare
        while nb_nodes[0] > 1:  # a split leaves half a node, so the upper levels never run out
            nb_nodes.insert(0, 1 if nb_nodes[0] <= WIDTH else math.ceil(nb_nodes[0] / _HALF))
        self._firsts = np.cumsum([0, *nb_nodes[:-1]])  # each level's first node; 0 is the root
        self._next_free = self._firsts.copy()
        self._entries = np.full(capacity, _NONE)  # by slot
        # A leaf's keys are entries. Higher up, each is the least entry that a child may hold.
        self._keys = np.empty((sum(nb_nodes), WIDTH), np.int64)
        self._children, self._sizes = np.empty((2, self._firsts[-1], WIDTH), np.int32)
        self._pack()

    def __len__(self) -> int:
        return int(self._sizes[0].sum())

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Priorities must be positive."""
        tree = (self._keys, self._children, self._sizes)
        has_room, _ = _set(*tree, self._next_free, self._entries, slots, priorities)
        if not has_room:
            self._pack()

    def find(self, ranks: np.ndarray) -> np.ndarray:
        return _find(self._keys, self._children, self._sizes, len(self._firsts) - 1, ranks)

    def _pack(self) -> None:
        """Builds the tree from `_entries`, from the leaves up, with every node half full."""
        self._keys.fill(_NONE)
        self._sizes.fill(0)
        keys = np.sort(self._entries[self._entries != _NONE])
        nodes = sizes = np.ones(len(keys), np.int64)
        for level, first in reversed(list(enumerate(self._firsts))):
            rows, columns = np.divmod(np.arange(len(keys)), _HALF if level else WIDTH)
            self._keys[first + rows, columns] = keys
            if first < len(self._children):
                self._children[first + rows, columns] = nodes
                self._sizes[first + rows, columns] = sizes
            sizes = np.bincount(rows, sizes, minlength=1)
            nodes = first + np.arange(len(sizes))
            keys = np.append(-_NONE, self._keys[nodes[1:], 0])
            self._next_free[level] = nodes[-1] + 1


@numba.njit(cache=True, inline="always")
def _place(keys: np.ndarray, node: int, entry: int) -> int:
    """The place of the node's last key that is at most `entry`."""
    count = 0
    for i in range(WIDTH):
        count += keys[node, i] <= entry
    return count - 1


@numba.njit(cache=True, inline="always")
def _put(table: np.ndarray, node: int, place: int, value: int) -> None:
    for i in range(WIDTH - 1, place, -1):
        table[node, i] = table[node, i - 1]
    table[node, place] = value


@numba.njit(cache=True)
def _split(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, parent: int, place: int, new: int
) -> None:
    """Moves the second half of a full child into the node `new`."""
    full, nb_moved = children[parent, place], 0
    for i in range(_HALF):
        keys[new, i], keys[full, _HALF + i] = keys[full, _HALF + i], _NONE
        if full < len(children):
            children[new, i] = children[full, _HALF + i]
            sizes[new, i], sizes[full, _HALF + i] = sizes[full, _HALF + i], 0
        nb_moved += sizes[new, i] if full < len(children) else 1
    sizes[parent, place] -= nb_moved
    _put(keys, parent, place + 1, keys[new, 0])
    _put(children, parent, place + 1, new)
    _put(sizes, parent, place + 1, nb_moved)


@numba.njit(cache=True, inline="always")
def _insert(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, next_free: np.ndarray, entry: int
) -> None:
    node = 0
    for level in range(1, len(next_free)):
        place = _place(keys, node, entry)
        if keys[children[node, place], WIDTH - 1] != _NONE:
            _split(keys, children, sizes, node, place, next_free[level])
            next_free[level] += 1
            place = _place(keys, node, entry)
        sizes[node, place] += 1
        node = children[node, place]
    _put(keys, node, _place(keys, node, entry) + 1, entry)


@numba.njit(cache=True, inline="always")
def _remove(keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, entry: int) -> None:
    node = 0
    while node < len(children):
        place = _place(keys, node, entry)
        sizes[node, place] -= 1
        node = children[node, place]
    for i in range(_place(keys, node, entry), WIDTH - 1):
        keys[node, i] = keys[node, i + 1]
    keys[node, WIDTH - 1] = _NONE


# In a large tree the time goes on cache misses. So a batch descends one level at a time, which
# lets its misses overlap.


@numba.njit(cache=True)
def _fetch_paths(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, depth: int, entries: np.ndarray
) -> int:
    """Brings each entry's path into the cache. The sum only keeps the compiler from skipping it."""
    nodes, total = np.zeros(len(entries), np.int64), 0
    for level in range(1, depth + 1):
        for i in range(len(nodes)):
            nodes[i] = children[nodes[i], _place(keys, nodes[i], entries[i])]
        for node in nodes:
            for i in (0, 8, 16, 24, WIDTH - 1):  # every cache line of a node
                total += keys[node, i]
            if level < depth:
                for i in (0, 16, WIDTH - 1):
                    total += children[node, i] + sizes[node, i]
    return total


@numba.njit(cache=True)
def _set(
    keys: np.ndarray,
    children: np.ndarray,
    sizes: np.ndarray,
    next_free: np.ndarray,
    entries: np.ndarray,
    slots: np.ndarray,
    priorities: np.ndarray,
) -> tuple[bool, int]:
    """Sets all the entries. Returns whether the tree had room for them, and the fetch's sum."""
    bits = priorities.astype(np.float32).view(np.int32)  # positive floats sort like their bits
    news = (-bits.astype(np.int64) << 32) + slots
    has_room, fetched = True, 0
    if len(entries) > _FITS_IN_CACHE:
        both = np.concatenate((np.minimum(entries[slots], 0), news))  # _NONE has no path
        fetched = _fetch_paths(keys, children, sizes, len(next_free) - 1, both)
    for i in range(len(slots)):
        old, new = entries[slots[i]], news[i]
        entries[slots[i]] = new
        has_room = has_room and next_free[-1] < len(keys)
        if has_room:
            if old != _NONE:
                _remove(keys, children, sizes, old)
            _insert(keys, children, sizes, next_free, new)
    return has_room, fetched


@numba.njit(cache=True)
def _find(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, depth: int, ranks: np.ndarray
) -> np.ndarray:
    nodes, ranks = np.zeros(len(ranks), np.int64), ranks.copy()
    for _ in range(depth):
        for i in range(len(ranks)):
            node, rank, place = nodes[i], ranks[i], 0
            while place < WIDTH - 1 and rank >= sizes[node, place]:
                rank -= sizes[node, place]
                place += 1
            nodes[i], ranks[i] = children[node, place], rank
    for i in range(len(ranks)):
        nodes[i] = keys[nodes[i], ranks[i]] & _SLOT_BITS
    return nodes
