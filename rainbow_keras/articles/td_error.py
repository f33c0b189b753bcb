"""The TD-error memory article's list of errors, which runs beside a list of transitions."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.checks import Whole
from rainbow_keras.memory.priorities import MIN_PRIORITY
from rainbow_keras.memory.sum_tree import SumTree


class TDerrorMemory:
    """Keeps a TD error for each transition, and draws indexes in proportion to them.

    `memory` is a plain list of the errors. As in the article, you may assign a new one.

    Args:
        CAPACITY: how many errors it keeps. Give it that of your list of transitions.
        seed: makes the draws repeatable.
    """

    def __init__(self, CAPACITY: int, *, seed: int | None = None) -> None:
        self.capacity = Whole()("CAPACITY", CAPACITY)
        self.memory: list[float] = []
        self.index = 0  # where the next error goes
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self.memory)

    def push(self, td_error: float) -> None:
        """Stores an error, in place of the oldest once the memory is full.

        Args:
            td_error: that of the transition which was stored last.
        """
        if self.index < len(self.memory):
            self.memory[self.index] = td_error
        else:
            self.memory.append(td_error)
        self.index = (self.index + 1) % self.capacity

    def get_prioritized_indexes(self, batch_size: int) -> list[int]:
        """Draws indexes in proportion to |error| + 0.0001, and returns them in rising order.

        Args:
            batch_size: how many to draw. One may come twice.
        """
        priorities = np.abs(np.ravel(self.memory), dtype=float) + MIN_PRIORITY
        if not (len(priorities) and np.isfinite(priorities).all()):
            raise ValueError("The memory must hold at least one error, and only finite ones.")
        tree = SumTree(len(priorities))
        tree.set(np.arange(len(priorities)), priorities)
        fractions = np.sort(self._rng.random(batch_size))
        indexes, _ = tree.find(fractions)
        return indexes.tolist()

    def update_td_error(self, updated_td_errors: Sequence[float]) -> None:
        """Replaces all the errors.

        Args:
            updated_td_errors: one for each stored error, in the same order.
        """
        if len(updated_td_errors) != len(self):
            raise ValueError(f"The memory holds {len(self)} errors; got {len(updated_td_errors)}.")
        self.memory = list(updated_td_errors)
