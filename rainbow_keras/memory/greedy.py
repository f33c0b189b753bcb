"""Greedy prioritized replay: always the transitions with the largest errors."""

import numpy as np

from rainbow_keras.checks import OneOf
from rainbow_keras.memory import rank_tree
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, Sampler
from rainbow_keras.settings.values import EVICTIONS
from rainbow_keras.type_aliases import Settings


class OrderedSampler(Sampler):
    """Base of the rules that keep the slots in order, and so can evict the lowest priority."""

    bytes_per_slot = rank_tree.BYTES_PER_SLOT

    def __init__(self, eviction: str) -> None:
        self.eviction = OneOf(EVICTIONS)("eviction", eviction)

    def reset(self, capacity: int) -> None:
        self._tree = rank_tree.RankTree(capacity)

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._tree.set(slots, priorities)

    def evict(self) -> int | None:
        if self.eviction == "oldest":
            return None
        last_rank = len(self._tree) - 1
        return int(self._tree.find(np.array([last_rank]))[0])


class GreedySampler(OrderedSampler):
    """Takes the first ranks, and starts over at the first if the memory holds too few."""

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        ranks = np.arange(count) % len(priorities)
        return self._tree.find(ranks), None


class PERGreedyMemory(ReplayMemory):
    """Replays the largest |errors|. Nothing is left to chance, so all importance weights are 1.

    Args:
        capacity: the number of transitions that it keeps.
        eviction: which transition a full memory drops: the "oldest", or as in the Rainbow article
            the one with the "lowest" priority.
        new_priority: a new transition gets the highest priority seen so far ("max_ever"), or the
            highest that is stored now ("max_stored").
    """

    sampler: GreedySampler

    def __init__(
        self, capacity: int, *, eviction: str = "oldest", new_priority: str = "max_ever"
    ) -> None:
        super().__init__(capacity, sampler=GreedySampler(eviction), new_priority=new_priority)

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        own = {"memory_type": "per_greedy", "per_eviction": self.sampler.eviction}
        return super().get_config() | own
