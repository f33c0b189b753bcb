"""Rank-based prioritized replay (Schaul et al., 2016), and the Rainbow article's two variants."""

from typing import TypeVar

import numba
import numpy as np

from rainbow_keras.checks import OneOf, Real
from rainbow_keras.memory.greedy import OrderedSampler
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, stratified
from rainbow_keras.settings.values import RANK_LAWS
from rainbow_keras.type_aliases import Settings

Numbers = TypeVar("Numbers", float, np.ndarray)


class RankSampler(OrderedSampler):
    """Draws a position in the sorted memory, by weights that the law gives to the positions.

        law     weight of position n = 1..N    position 1 has the
        paper   n^-alpha                       highest priority
        power   n^alpha                        lowest priority
        linear  1 + (n - 1) * alpha            lowest priority

    No weight depends on N, so one table of cumulative weights serves a memory as it fills.
    """

    def __init__(self, alpha: float, law: str, eviction: str) -> None:
        super().__init__(eviction)
        self.alpha = Real(0, 1)("alpha", alpha)
        self.law = OneOf(RANK_LAWS)("law", law)
        if self.law != "linear":
            self.bytes_per_slot += 8  # for the table of cumulative weights

    def reset(self, capacity: int) -> None:
        super().reset(capacity)
        if self.law != "linear":
            self._cumulative_weights = np.cumsum(self._weights(np.arange(capacity)))

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        size = len(priorities)
        fractions = stratified(count, rng)
        if self.law == "linear":
            total = rank_sum(size, self.alpha)
            positions = rank_sum_inverse(fractions * total, self.alpha).astype(np.int64)
        else:
            total = self._cumulative_weights[size - 1]
            positions = _search_sorted(self._cumulative_weights[:size], fractions * total)
        positions = np.minimum(positions, size - 1)  # in case rounding went past the end
        ranks = positions if self.law == "paper" else size - 1 - positions
        return self._tree.find(ranks), self._weights(positions) / total

    def _weights(self, positions: np.ndarray) -> np.ndarray:
        """The weights of positions that count from 0."""
        if self.law == "linear":
            return 1 + positions * self.alpha
        exponent = -self.alpha if self.law == "paper" else self.alpha
        return (positions + 1.0) ** exponent


def rank_sum(k: Numbers, a: float) -> Numbers:
    """Returns the sum of the linear law's first k weights: 1, 1 + a, 1 + 2a, and so on.

    Args:
        k: how many weights to add up. It may be an array.
        a: the law's alpha, from 0 to 1.
    """
    return k * (2 + (k - 1) * a) / 2


def rank_sum_inverse(k: Numbers, a: float) -> Numbers:
    """Returns the number of weights whose `rank_sum` is k. Rounded down, it is a position to draw.

    Args:
        k: a sum of weights, or an array of such sums.
        a: the law's alpha, from 0 to 1.
    """
    # This form of the quadratic formula does not divide by a, which may be 0.
    root = np.sqrt((2 - a) ** 2 + 8 * a * k)
    return 4 * k / (2 - a + root)


@numba.njit(cache=True)
def _search_sorted(cumulative_weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, the first position whose cumulative weight is above it.

    This is a binary search, like NumPy's `searchsorted`. It halves the ranges of all the points
    together, so that the CPU can wait for many reads from RAM at once.
    """
    starts = np.zeros(len(points), np.int64)
    length = len(cumulative_weights)
    while length > 1:
        half = length // 2
        for i in range(len(points)):
            is_in_upper_half = cumulative_weights[starts[i] + half - 1] <= points[i]
            # This multiplies by 0 or 1, since the CPU would guess half of an `if`'s turns wrong.
            starts[i] += half * is_in_upper_half
        length -= half
    return starts


class PERRankBaseMemory(ReplayMemory):
    """Replays a transition by the exact rank of its |error|.

    Args:
        capacity: the number of transitions that it keeps.
        alpha: how much the rank counts, from 0 to 1. With 0, replay is uniform.
        beta_initial: beta, the exponent of the importance weights, at step 0.
        beta_steps: the number of steps over which beta rises to 1.
        enable_is: whether batches carry importance weights.
        law: how a rank becomes a probability: "paper" (rank^-alpha), or the Rainbow article's
            "power" or "linear". docs/memories.md has their formulas.
        eviction: which transition a full memory drops: the "oldest", or as in the Rainbow article
            the one with the "lowest" priority.
        new_priority: a new transition gets the highest priority seen so far ("max_ever"), or the
            highest that is stored now ("max_stored").
        seed: the seed of the draws, for use on its own. An agent reseeds its memory.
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

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        return super().get_config() | {
            "memory_type": "per_rankbase",
            "per_alpha": self.sampler.alpha,
            "per_rank_law": self.sampler.law,
            "per_eviction": self.sampler.eviction,
        }
