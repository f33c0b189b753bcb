"""How a memory has been used: how often each transition was replayed, and at what age."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

_AGE_BINS = 50  # across the capacity; one more takes all that are older


@dataclass(frozen=True)
class Usage:
    """A transition's age is the number of transitions added after it."""

    stored_replays: np.ndarray  # by slot: how often its transition has been drawn so far
    evicted_replays: np.ndarray  # entry k: the transitions that left after exactly k replays
    age_edges: np.ndarray  # where each bin of `ages` starts
    ages: np.ndarray  # the draws in each bin
    mean_age: float  # over all draws

    @property
    def replays(self) -> np.ndarray:
        """`evicted_replays`, or before any has left, the same histogram of those stored."""
        evicted = self.evicted_replays
        return evicted if evicted.any() else np.bincount(self.stored_replays, minlength=1)

    @property
    def mean_replays(self) -> float:
        return float(self.replays @ np.arange(len(self.replays)) / max(1, self.replays.sum()))

    @property
    def share_never_replayed(self) -> float:
        return float(self.replays[0] / max(1, self.replays.sum()))


class UsageCounter:
    def __init__(self, capacity: int) -> None:
        self._replays = np.zeros(capacity, np.int32)
        self._evicted = np.zeros(1, np.int64)
        self._bin_width = -(-capacity // _AGE_BINS)
        self._ages = np.zeros(_AGE_BINS + 1, np.int64)
        self._total_age = 0

    def count_draws(self, slots: np.ndarray, serials: np.ndarray, nb_added: int) -> None:
        self._total_age += _count(
            self._replays, self._ages, self._bin_width, slots, serials, nb_added
        )

    def count_eviction(self, slot: int) -> None:
        replays = self._replays.item(slot)
        if replays >= len(self._evicted):
            self._evicted = np.pad(self._evicted, (0, replays + 1 - len(self._evicted)))
        self._evicted[replays] += 1
        self._replays[slot] = 0

    def read(self, size: int) -> Usage:
        return Usage(
            stored_replays=self._replays[:size].copy(),
            evicted_replays=self._evicted.copy(),
            age_edges=np.arange(len(self._ages)) * self._bin_width,
            ages=self._ages.copy(),
            mean_age=self._total_age / max(1, int(self._ages.sum())),
        )

    def get_state(self, size: int) -> dict[str, Any]:
        return {
            "replays": self._replays[:size],
            "evicted": self._evicted,
            "ages": self._ages,
            "total_age": self._total_age,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._replays[: len(state["replays"])] = state["replays"]
        self._evicted, self._ages = np.array(state["evicted"]), np.array(state["ages"])
        self._total_age = state["total_age"]


@numba.njit(cache=True)
def _count(
    replays: np.ndarray,
    ages: np.ndarray,
    bin_width: int,
    slots: np.ndarray,
    serials: np.ndarray,
    nb_added: int,
) -> int:
    total = 0
    for i in range(len(slots)):
        replays[slots[i]] += 1
        age = nb_added - serials[i]
        ages[min(age // bin_width, len(ages) - 1)] += 1
        total += age
    return total
