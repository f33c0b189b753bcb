"""The sum tree that the Rainbow and CartPole articles share, one item at a time."""

import numpy as np

from rainbow_keras.checks import Real, Whole
from rainbow_keras.memory import sum_tree

# In the articles, a point on the border of two items belongs to the first. Our own tree gives it to
# the second, so `get` moves each point back by this share of the total.
_BORDER_SHIFT = 1e-12


class SumTree:
    """Holds items with priorities, and finds the item at any point of their running sum.

    As in the articles, the leaves follow the capacity - 1 inner nodes. So the item in `data[i]`
    has the index i + capacity - 1.

    Args:
        capacity: how many items it keeps.

    Example:
        tree = SumTree(2)
        tree.add(1.0, "rare")
        tree.add(9.0, "common")
        index, priority, item = tree.get(5.0)  # "common", which covers 1 to 10
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = Whole()("capacity", capacity)
        self.data = np.zeros(self.capacity, object)
        self.write = 0  # where the next item goes
        self._first_leaf = self.capacity - 1
        self._priorities = np.zeros(self.capacity)
        self._sums = sum_tree.SumTree(self.capacity)
        self._maxima = sum_tree.MaxTree(self.capacity)

    def total(self) -> float:
        """The sum of all priorities."""
        return self._sums.total

    def max(self) -> float:
        """The highest priority that is stored."""
        return self._maxima.highest

    def add(self, p: float, data: object) -> None:
        """Stores an item, in place of the oldest once the tree is full.

        Args:
            p: its priority, of 0 or more.
            data: any object.
        """
        self.update(self._first_leaf + self.write, p)
        self.data[self.write] = data
        self.write = (self.write + 1) % self.capacity

    def update(self, idx: int, p: float) -> None:
        """Changes an item's priority.

        Args:
            idx: the index that `get` returned for it.
            p: the new priority, of 0 or more.
        """
        last_leaf = self._first_leaf + self.capacity - 1
        idx = Whole(self._first_leaf, last_leaf)("idx", idx)
        slots = np.array([idx - self._first_leaf])
        self._priorities[slots] = Real(0)("p", np.asarray(p).item())
        self._sums.set(slots, self._priorities[slots])
        self._maxima.set(slots, self._priorities[slots])

    def get(self, s: float) -> tuple[int, float, object]:
        """The index, the priority and the item at a point of the priorities' running sum.

        Args:
            s: the point, from 0 to `total()`.
        """
        if not self.total():
            raise ValueError("The tree is empty. Add an item with a priority above 0.")
        fraction = max(0.0, s / self.total() - _BORDER_SHIFT)
        slots, _ = self._sums.find(np.array([fraction]))
        slot = slots.item()
        return self._first_leaf + slot, self._priorities.item(slot), self.data[slot]
