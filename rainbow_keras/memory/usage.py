"""How a memory has been used: how often each transition was replayed, and at what age."""

import math
from dataclasses import dataclass

import numba
import numpy as np

from rainbow_keras.type_aliases import State

_AGE_BINS = 50  # they cover ages up to the capacity, and one more bin takes all that are older


@dataclass(frozen=True)
class Usage:
    """What `memory.usage()` returns. A transition's age is the number of those added after it.

    Attributes:
        stored_replays: for each slot, how often its transition has been drawn so far.
        evicted_replays: entry k is the number of transitions that left after exactly k replays.
        age_edges: the age at which each bin of `ages` starts.
        ages: the number of draws in each bin.
        mean_age: the mean over all draws.
    """

    stored_replays: np.ndarray
    evicted_replays: np.ndarray
    age_edges: np.ndarray
    ages: np.ndarray
    mean_age: float

    @property
    def replays(self) -> np.ndarray:
        """`evicted_replays`, or before any has left, the same histogram of those stored."""
        if self.evicted_replays.any():
            return self.evicted_replays
        return np.bincount(self.stored_replays, minlength=1)

    @property
    def mean_replays(self) -> float:
        """How often the transitions in `replays` were drawn, on average."""
        nb_draws = self.replays @ np.arange(len(self.replays))
        return float(nb_draws / max(1, self.replays.sum()))

    @property
    def share_never_replayed(self) -> float:
        """The share of the transitions in `replays` that were never drawn."""
        return float(self.replays[0] / max(1, self.replays.sum()))


class UsageCounter:
    """Counts a memory's draws and evictions, from which `read` makes a `Usage`."""

    def __init__(self, capacity: int) -> None:
        self._replays = np.zeros(capacity, np.int32)
        self._evicted = np.zeros(1, np.int64)
        self._bin_width = math.ceil(capacity / _AGE_BINS)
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
        """A copy of the counts, for a memory that holds `size` transitions."""
        return Usage(
            stored_replays=self._replays[:size].copy(),
            evicted_replays=self._evicted.copy(),
            age_edges=np.arange(len(self._ages)) * self._bin_width,
            ages=self._ages.copy(),
            mean_age=self._total_age / max(1, int(self._ages.sum())),
        )

    def get_state(self, size: int) -> State:
        return {
            "replays": self._replays[:size],
            "evicted": self._evicted,
            "ages": self._ages,
            "total_age": self._total_age,
        }

    def set_state(self, state: State) -> None:
        self._replays[: len(state["replays"])] = state["replays"]
        self._evicted = np.array(state["evicted"])
        self._ages = np.array(state["ages"])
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
    """Adds the draws to `replays` and to the histogram `ages`. Returns the sum of their ages."""
    total = 0
    for i in range(len(slots)):
        replays[slots[i]] += 1
        age = nb_added - serials[i]
        age_bin = min(age // bin_width, len(ages) - 1)
        ages[age_bin] += 1
        total += age
    return total
