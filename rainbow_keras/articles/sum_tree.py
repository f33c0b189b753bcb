"""The sum tree that the Rainbow and CartPole articles share, one item at a time."""

from typing import Any

import numpy as np

from rainbow_keras.checks import Real, Whole
from rainbow_keras.memory import sum_tree

_NUDGE = 1e-12  # of the total; as in the articles, a point between two items belongs to the first


class SumTree:
    """As in the articles, the item in `data[i]` has the index i + capacity - 1."""

    def __init__(self, capacity: int) -> None:
        self.capacity = Whole()("capacity", capacity)
        self.data = np.zeros(self.capacity, object)
        self.write = 0  # where the next item goes
        self._priorities = np.zeros(self.capacity)
        self._sums, self._maxima = sum_tree.SumTree(self.capacity), sum_tree.MaxTree(self.capacity)

    def total(self) -> float:
        return self._sums.total

    def max(self) -> float:
        return self._maxima.highest

    def add(self, p: float, data: Any) -> None:
        """Stores an item with priority p, in place of the oldest once the tree is full."""
        self.update(self.write + self.capacity - 1, p)
        self.data[self.write] = data
        self.write = (self.write + 1) % self.capacity

    def update(self, idx: int, p: float) -> None:
        first = self.capacity - 1
        slots = np.array([Whole(first, 2 * first)("idx", idx) - first])
        self._priorities[slots] = Real(0)("p", np.asarray(p).item())
        for tree in (self._sums, self._maxima):
            tree.set(slots, self._priorities[slots])

    def get(self, s: float) -> tuple[int, float, Any]:
        """The index, priority and item at the point s, from 0 to `total()`."""
        if not self.total():
            raise ValueError("The tree is empty. Add an item with a priority above 0.")
        slot = self._sums.find(np.array([max(0.0, s / self.total() - _NUDGE)]))[0].item()
        return slot + self.capacity - 1, self._priorities.item(slot), self.data[slot]
