"""Rank-based prioritized replay (Schaul et al., 2016), and the Rainbow article's two variants."""

from typing import Any

import numba
import numpy as np

from rainbow_keras.checks import OneOf, Real
from rainbow_keras.memory.greedy import OrderedSampler
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, stratified
from rainbow_keras.settings.values import RANK_LAWS


class RankSampler(OrderedSampler):
    """Each law weighs the places n = 1..N, counted from one end of the order.

    law     weight of place n     n = 1 is the
    paper   n^-alpha              highest priority
    power   n^alpha               lowest
    linear  1 + (n - 1) alpha     lowest

    No weight depends on N, so one table of running totals serves a memory as it fills.
    """

    def __init__(self, alpha: float, law: str, eviction: str) -> None:
        super().__init__(eviction)
        self.alpha = Real(0, 1)("alpha", alpha)
        self.law = OneOf(RANK_LAWS)("law", law)

    def reset(self, capacity: int) -> None:
        super().reset(capacity)
        if self.law != "linear":
            self._totals = np.cumsum(self._weights(np.arange(capacity)))

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        size, alpha = len(priorities), self.alpha
        if self.law == "linear":
            total = size * (2 + (size - 1) * alpha) / 2
            points = stratified(count, rng) * total
            # The inverse of that sum, in a form that also holds at alpha = 0.
            root = np.sqrt((2 - alpha) ** 2 + 8 * alpha * points)
            places = (4 * points / (2 - alpha + root)).astype(np.int64)
        else:
            total = self._totals[size - 1]
            places = _count_reached(self._totals[:size], stratified(count, rng) * total)
        places = np.minimum(places, size - 1)
        ranks = places if self.law == "paper" else size - 1 - places
        return self._tree.find(ranks), self._weights(places) / total

    def _weights(self, places: np.ndarray) -> np.ndarray:
        """`places` count from 0."""
        if self.law == "linear":
            return 1 + places * self.alpha
        return (places + 1.0) ** (-self.alpha if self.law == "paper" else self.alpha)


@numba.njit(cache=True)
def _count_reached(totals: np.ndarray, points: np.ndarray) -> np.ndarray:
    """NumPy's searchsorted, halving all the ranges together so that the cache misses overlap."""
    starts, length = np.zeros(len(points), np.int64), len(totals)
    while length > 1:
        half = length // 2
        for i in range(len(points)):
            starts[i] += half * (totals[starts[i] + half - 1] <= points[i])
        length -= half
    return starts


class PERRankBaseMemory(ReplayMemory):
    """Replays a transition by the exact rank of its |error|.

    `law` is "paper" (rank^-alpha), or the Rainbow article's "power" or "linear".
    `eviction` is "oldest", or the article's "lowest" priority.
    """

    sampler: RankSampler

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.4,
        beta_steps: int = 100_000,
        enable_is: bool = True,
        *,
        law: str = "paper",
        eviction: str = "oldest",
        new_priority: str = "max_ever",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            capacity,
            sampler=RankSampler(alpha, law, eviction),
            beta_initial=beta_initial,
            beta_steps=beta_steps,
            enable_is=enable_is,
            new_priority=new_priority,
            seed=seed,
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "memory_type": "per_rankbase",
            "per_alpha": self.sampler.alpha,
            "per_rank_law": self.sampler.law,
            "per_eviction": self.sampler.eviction,
        }
