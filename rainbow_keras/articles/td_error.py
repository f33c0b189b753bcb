"""The TD-error memory article's list of errors, which runs beside a list of transitions."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.checks import Whole
from rainbow_keras.memory.priorities import MIN_PRIORITY
from rainbow_keras.memory.sum_tree import SumTree


class TDerrorMemory:
    """`memory` is a plain list of errors. As in the article, you may assign a new one."""

    def __init__(self, CAPACITY: int, *, seed: int | None = None) -> None:
        self.capacity = Whole()("CAPACITY", CAPACITY)
        self.memory: list[float] = []
        self.index = 0  # where the next error goes
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self.memory)

    def push(self, td_error: float) -> None:
        self.memory[self.index : self.index + 1] = [td_error]
        self.index = (self.index + 1) % self.capacity

    def get_prioritized_indexes(self, batch_size: int) -> list[int]:
        """In rising order, and each drawn in proportion to |error| + 0.0001."""
        priorities = np.abs(np.ravel(self.memory), dtype=float) + MIN_PRIORITY
        if not (len(priorities) and np.isfinite(priorities).all()):
            raise ValueError("The memory must hold at least one error, and only finite ones.")
        tree = SumTree(len(priorities))
        tree.set(np.arange(len(priorities)), priorities)
        return tree.find(np.sort(self._rng.random(batch_size)))[0].tolist()

    def update_td_error(self, updated_td_errors: Sequence[float]) -> None:
        if len(updated_td_errors) != len(self):
            raise ValueError(f"The memory holds {len(self)} errors; got {len(updated_td_errors)}.")
        self.memory = list(updated_td_errors)
