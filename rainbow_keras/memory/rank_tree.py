"""Slots kept in order of priority, with the slot at any rank found in O(log N).

The structure is a B+ tree that counts the entries under each child. An entry is one integer, with
the negated priority in its upper 32 bits and the slot in its lower 32. So sorting the entries puts
the highest priority first, and orders equal priorities by slot.

Three tables have a row for each node, and `WIDTH` columns:

    keys      in a leaf, its entries in order; higher up, the least entry that each child may hold
    children  the row of each child
    sizes     the number of entries under each child

The rows go level by level, from the root in row 0 to the leaves. Leaves have no children, so the
last two tables end where the leaves begin.

Full nodes split, but sparse ones never merge. When the unused leaves run out, the tree is rebuilt.
That happens at most once in capacity / 2 changes.
"""

import math

import numba
import numpy as np

WIDTH = 32  # wide nodes make a shallow tree, in which a search has few cache misses
BYTES_PER_SLOT = 35  # an entry, room for three keys in the leaves, and a share of the inner nodes
_HALF = WIDTH // 2
_ROOT = 0
_EMPTY = np.iinfo(np.int64).max  # fills the unused end of a node, and sorts last
_SLOT_MASK = 2**32 - 1  # the bits of an entry that hold its slot
_MOST_ENTRIES_IN_CACHE = 2**15


class RankTree:
    """Rank 0 is the highest priority. Priorities are compared as float32, and ties go by slot."""

    def __init__(self, capacity: int) -> None:
        nodes_per_level = _nodes_per_level(capacity)
        nb_inner_nodes = sum(nodes_per_level[:-1])
        self._level_starts = np.cumsum([0, *nodes_per_level[:-1]])  # each level's first row
        self._next_free = self._level_starts.copy()  # each level's first unused row
        self._entries = np.full(capacity, _EMPTY)  # by slot
        self._keys = np.empty((sum(nodes_per_level), WIDTH), np.int64)
        self._children = np.empty((nb_inner_nodes, WIDTH), np.int32)
        self._sizes = np.empty((nb_inner_nodes, WIDTH), np.int32)
        self._rebuild()

    def __len__(self) -> int:
        return int(self._sizes[_ROOT].sum())

    def set(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Gives the slots new priorities, which must be positive."""
        had_room, _ = _set(
            self._keys,
            self._children,
            self._sizes,
            self._next_free,
            self._entries,
            slots,
            priorities,
        )
        if not had_room:
            self._rebuild()

    def find(self, ranks: np.ndarray) -> np.ndarray:
        """The slot at each rank."""
        depth = len(self._level_starts) - 1
        return _find(self._keys, self._children, self._sizes, depth, ranks)

    def _rebuild(self) -> None:
        """Builds the tree from `_entries`, from the leaves up, with all but the root half full."""
        self._keys.fill(_EMPTY)
        self._sizes.fill(0)
        leaf_level = len(self._level_starts) - 1

        # These three list what goes into the nodes of a level: first the entries themselves, and
        # then the nodes of the level below.
        keys = np.sort(self._entries[self._entries != _EMPTY])
        sizes = np.ones(len(keys), np.int64)
        children = np.empty(0, np.int64)

        for level in range(leaf_level, -1, -1):
            start = self._level_starts[level]
            keys_per_node = WIDTH if level == 0 else _HALF
            rows, columns = np.divmod(np.arange(len(keys)), keys_per_node)
            self._keys[start + rows, columns] = keys
            if level != leaf_level:
                self._children[start + rows, columns] = children
                self._sizes[start + rows, columns] = sizes

            sizes = np.bincount(rows, weights=sizes, minlength=1)
            children = start + np.arange(len(sizes))
            # The first node's key is below every entry, so that each new entry belongs somewhere.
            keys = np.append(-_EMPTY, self._keys[children[1:], 0])
            self._next_free[level] = children[-1] + 1


def _nodes_per_level(capacity: int) -> list[int]:
    """How many rows each level gets, from the root down."""
    # Half-full leaves take 2 * capacity / WIDTH rows, and the rest are for splits.
    counts = [3 * capacity // WIDTH + 2]
    while counts[0] > WIDTH:
        # An inner node has at least `_HALF` children, so the upper levels never run out of rows.
        counts.insert(0, math.ceil(counts[0] / _HALF))
    return [1, *counts]


@numba.njit(cache=True, inline="always")
def _column_for(keys: np.ndarray, node: int, entry: int) -> int:
    """The column of the node's last key that is at most `entry`."""
    # Counting over the whole row has no branches, which makes it quicker than a binary search.
    count = 0
    for column in range(WIDTH):
        count += keys[node, column] <= entry
    return count - 1


@numba.njit(cache=True, inline="always")
def _insert_into_row(table: np.ndarray, node: int, column: int, value: int) -> None:
    """Puts a value into a row that is not full, and shifts the later ones to the right."""
    for later in range(WIDTH - 1, column, -1):
        table[node, later] = table[node, later - 1]
    table[node, column] = value


@numba.njit(cache=True)
def _split(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, parent: int, column: int, new: int
) -> None:
    """Moves the second half of the full child in the parent's `column` into the node `new`."""
    full = children[parent, column]
    is_leaf = full >= len(children)
    nb_moved = 0  # entries
    for i in range(_HALF):
        keys[new, i] = keys[full, _HALF + i]
        keys[full, _HALF + i] = _EMPTY
        if is_leaf:
            nb_moved += 1
        else:
            children[new, i] = children[full, _HALF + i]
            sizes[new, i] = sizes[full, _HALF + i]
            sizes[full, _HALF + i] = 0
            nb_moved += sizes[new, i]
    sizes[parent, column] -= nb_moved
    _insert_into_row(keys, parent, column + 1, keys[new, 0])
    _insert_into_row(children, parent, column + 1, new)
    _insert_into_row(sizes, parent, column + 1, nb_moved)


@numba.njit(cache=True, inline="always")
def _insert(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, next_free: np.ndarray, entry: int
) -> None:
    """Descends to the entry's leaf. Each full node on the way is split before it is entered."""
    node = _ROOT
    for level in range(1, len(next_free)):
        column = _column_for(keys, node, entry)
        is_child_full = keys[children[node, column], WIDTH - 1] != _EMPTY
        if is_child_full:
            _split(keys, children, sizes, node, column, next_free[level])
            next_free[level] += 1
            column = _column_for(keys, node, entry)
        sizes[node, column] += 1
        node = children[node, column]
    _insert_into_row(keys, node, _column_for(keys, node, entry) + 1, entry)


@numba.njit(cache=True, inline="always")
def _remove(keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, entry: int) -> None:
    """Descends to the entry's leaf, and shifts the later entries of that leaf over it."""
    node = _ROOT
    while node < len(children):
        column = _column_for(keys, node, entry)
        sizes[node, column] -= 1
        node = children[node, column]
    for column in range(_column_for(keys, node, entry), WIDTH - 1):
        keys[node, column] = keys[node, column + 1]
    keys[node, WIDTH - 1] = _EMPTY


# In a large tree, most of the time goes on waiting for RAM. `_prefetch` and `_find` move a whole
# batch down by one level at a time, so that the CPU can wait for many nodes at once.


@numba.njit(cache=True)
def _prefetch(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, depth: int, entries: np.ndarray
) -> int:
    """Reads the nodes on each entry's path, which brings them into the CPU's cache.

    The sum that it returns means nothing. Without it, the compiler would drop the reads.
    """
    nodes = np.full(len(entries), _ROOT, np.int64)
    checksum = 0
    for level in range(1, depth + 1):
        for i in range(len(nodes)):
            nodes[i] = children[nodes[i], _column_for(keys, nodes[i], entries[i])]
        for node in nodes:
            # One read fetches 64 bytes, which are 8 keys, or 16 children or sizes.
            for column in (0, 8, 16, 24, WIDTH - 1):
                checksum += keys[node, column]
            if level < depth:
                for column in (0, 16, WIDTH - 1):
                    checksum += children[node, column] + sizes[node, column]
    return checksum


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
    """Replaces the slots' entries. Returns whether the tree had room, and `_prefetch`'s sum.

    Once it has no room, only `entries` is kept up to date, and the caller rebuilds the tree.
    """
    bits = priorities.astype(np.float32).view(np.int32)  # positive floats sort like their bits
    new_entries = (-bits.astype(np.int64) << 32) + slots
    checksum = 0
    if len(entries) > _MOST_ENTRIES_IN_CACHE:
        # An unused slot holds `_EMPTY`, which leads to no leaf. All real entries are below 0.
        old_entries = np.minimum(entries[slots], 0)
        depth = len(next_free) - 1
        both = np.concatenate((old_entries, new_entries))
        checksum = _prefetch(keys, children, sizes, depth, both)
    has_room = True
    for i in range(len(slots)):
        old_entry = entries[slots[i]]
        entries[slots[i]] = new_entries[i]
        has_room = next_free[-1] < len(keys)  # a split would need an unused leaf
        if has_room:
            if old_entry != _EMPTY:
                _remove(keys, children, sizes, old_entry)
            _insert(keys, children, sizes, next_free, new_entries[i])
    return has_room, checksum


@numba.njit(cache=True)
def _find(
    keys: np.ndarray, children: np.ndarray, sizes: np.ndarray, depth: int, ranks: np.ndarray
) -> np.ndarray:
    """Descends to each rank's entry, skipping the children whose entries all rank before it."""
    nodes = np.full(len(ranks), _ROOT, np.int64)
    ranks_in_node = ranks.copy()
    for _ in range(depth):
        for i in range(len(nodes)):
            node = nodes[i]
            rank = ranks_in_node[i]
            column = 0
            while column < WIDTH - 1 and rank >= sizes[node, column]:
                rank -= sizes[node, column]
                column += 1
            nodes[i] = children[node, column]
            ranks_in_node[i] = rank
    slots = np.empty_like(nodes)
    for i in range(len(nodes)):
        slots[i] = keys[nodes[i], ranks_in_node[i]] & _SLOT_MASK
    return slots
