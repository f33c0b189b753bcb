"""Greedy prioritized replay: always the transitions with the largest errors."""

from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf
from rainbow_keras.memory.rank_tree import RankTree
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, Sampler
from rainbow_keras.settings.values import EVICTIONS


class OrderedSampler(Sampler):
    """Base of the rules that keep the slots in order, and so can evict the lowest priority."""

    def __init__(self, eviction: str) -> None:
        self.eviction = OneOf(EVICTIONS)("eviction", eviction)

    def reset(self, capacity: int) -> None:
        self._tree = RankTree(capacity)

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._tree.set(slots, priorities)

    def evict(self) -> int | None:
        if self.eviction == "oldest":
            return None
        return int(self._tree.find(np.array([len(self._tree) - 1]))[0])


class GreedySampler(OrderedSampler):
    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        return self._tree.find(np.arange(count) % len(priorities)), None


class PERGreedyMemory(ReplayMemory):
    """Replays the largest |errors|. Nothing is left to chance, so all importance weights are 1.

    `eviction` is "oldest", or the Rainbow article's "lowest" priority.
    """

    sampler: GreedySampler

    def __init__(
        self, capacity: int, *, eviction: str = "oldest", new_priority: str = "max_ever"
    ) -> None:
        super().__init__(capacity, sampler=GreedySampler(eviction), new_priority=new_priority)

    def get_config(self) -> dict[str, Any]:
        own = {"memory_type": "per_greedy", "per_eviction": self.sampler.eviction}
        return super().get_config() | own
