"""The CartPole PER article's memory."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.articles.sum_tree import SumTree
from rainbow_keras.checks import Real
from rainbow_keras.memory.sampler import stratified


class PrioritizedReplayMemory:
    """Draws in proportion to (|error| + epsilon)^alpha, and remembers what it drew last.

    Args:
        CAPACITY: how many transitions it keeps. The oldest makes room for a new one.
        epsilon: is added to each error, so that no transition has a chance of 0.
        alpha: how much the errors count, from 0 for uniform replay to 1.
        seed: makes the draws repeatable.

    Example:
        memory = PrioritizedReplayMemory(10_000)
        memory.push(("state", "action", "next state", "reward"))
        transitions = memory.sample(2)
        memory.update([0.5, -1.0])
    """

    def __init__(
        self, CAPACITY: int, epsilon: float = 0.0001, alpha: float = 0.6, *, seed: int | None = None
    ) -> None:
        self.tree = SumTree(CAPACITY)
        self.capacity = self.tree.capacity
        self.size = 0
        self.epsilon = Real(0)("epsilon", epsilon)
        self.alpha = Real(0, 1)("alpha", alpha)
        self.indices: list[int] = []  # in the tree, of the last sample's transitions
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return self.size

    def push(self, transition: object) -> None:
        """Stores a transition with the highest priority that is stored, or 1 if it is the first.

        Args:
            transition: any object.
        """
        self.tree.add(self.tree.max() or 1.0, transition)
        self.size = min(self.size + 1, self.capacity)

    def sample(self, batch_size: int) -> list:
        """Draws one transition from each of `batch_size` equal parts of the total priority.

        Args:
            batch_size: how many transitions to return.
        """
        points = stratified(batch_size, self._rng) * self.tree.total()
        drawn = [self.tree.get(point) for point in points]
        self.indices = [index for index, _, _ in drawn]
        return [transition for _, _, transition in drawn]

    def update(self, td_errors: Sequence[float]) -> None:
        """Sets the priorities of the last sample.

        Args:
            td_errors: one for each transition that `sample` returned, in the same order.
        """
        if len(td_errors) != len(self.indices):
            raise ValueError(
                f"The last sample had {len(self.indices)} transitions; got {len(td_errors)} errors."
            )
        for index, td_error in zip(self.indices, td_errors, strict=True):
            self.update_priority(index, td_error)

    def update_priority(self, idx: int, td_error: float) -> None:
        """Sets the priority of one transition.

        Args:
            idx: its index in the tree, as in `indices`.
            td_error: its new error, of either sign.
        """
        priority = (abs(td_error) + self.epsilon) ** self.alpha
        self.tree.update(idx, priority)
