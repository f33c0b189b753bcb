"""The CartPole PER article's memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.articles.sum_tree import SumTree
from rainbow_keras.checks import Real
from rainbow_keras.memory.sampler import stratified


class PrioritizedReplayMemory:
    """Draws in proportion to (|error| + epsilon)^alpha, and remembers what it drew last."""

    def __init__(
        self, CAPACITY: int, epsilon: float = 0.0001, alpha: float = 0.6, *, seed: int | None = None
    ) -> None:
        self.tree = SumTree(CAPACITY)
        self.capacity, self.size = self.tree.capacity, 0
        self.epsilon, self.alpha = Real(0)("epsilon", epsilon), Real(0, 1)("alpha", alpha)
        self.indices: list[int] = []
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return self.size

    def push(self, transition: Any) -> None:
        """A new transition gets the highest priority that is stored."""
        self.tree.add(self.tree.max() or 1.0, transition)
        self.size = min(self.size + 1, self.capacity)

    def sample(self, batch_size: int) -> list[Any]:
        drawn = [self.tree.get(s) for s in stratified(batch_size, self._rng) * self.tree.total()]
        self.indices = [index for index, _, _ in drawn]
        return [transition for _, _, transition in drawn]

    def update(self, td_errors: Sequence[float]) -> None:
        """Takes an error for each transition of the last `sample`."""
        if len(td_errors) != len(self.indices):
            raise ValueError(
                f"The last sample had {len(self.indices)} transitions; got {len(td_errors)} errors."
            )
        for index, td_error in zip(self.indices, td_errors, strict=True):
            self.update_priority(index, td_error)

    def update_priority(self, idx: int, td_error: float) -> None:
        self.tree.update(idx, (abs(td_error) + self.epsilon) ** self.alpha)
