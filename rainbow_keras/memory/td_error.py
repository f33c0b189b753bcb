"""The TD-error memory article's method: priorities that are all recomputed after each episode."""

from typing import Any

import numpy as np

from rainbow_keras.checks import Whole
from rainbow_keras.memory.priorities import MIN_PRIORITY
from rainbow_keras.memory.proportional import ProportionalSampler
from rainbow_keras.memory.replay import Batch, ReplayMemory, Scorer
from rainbow_keras.memory.sampler import Draw

_BATCH_BYTES = 2**23  # of windows, while rescoring
_BATCH_SIZE = 2_048


class TDErrorSampler(ProportionalSampler):
    """Uniform for the first episodes, and then in proportion to the priority itself."""

    def __init__(self, uniform_episodes: int) -> None:
        super().__init__(alpha=1.0)
        self.uniform_episodes = Whole(0)("uniform_episodes", uniform_episodes)
        self.nb_episodes = 0

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        if self.nb_episodes < self.uniform_episodes:
            return rng.integers(len(priorities), size=count), None
        return self._tree.find(rng.random(count))[0], None

    def get_state(self) -> dict[str, Any]:
        return {"nb_episodes": self.nb_episodes}

    def set_state(self, state: dict[str, Any]) -> None:
        self.nb_episodes = state["nb_episodes"]


class TDErrorMemory(ReplayMemory):
    """Replays a transition in proportion to |error| + 0.0001, with no importance weights.

    A new transition has an error of 0 until its episode ends. Sampling is uniform for the first
    `uniform_episodes` episodes.
    """

    sampler: TDErrorSampler

    def __init__(
        self, capacity: int, uniform_episodes: int = 30, *, seed: int | None = None
    ) -> None:
        super().__init__(capacity, sampler=TDErrorSampler(uniform_episodes), seed=seed)

    def update(self, batch: Batch, errors: Any) -> None:
        """Changes nothing: here, only the end of an episode sets priorities."""

    def end_episode(self, errors_of: Scorer) -> None:
        self.sampler.nb_episodes += 1
        if not len(self):
            return
        transition_bytes = self._batch(np.zeros(1, np.int64), np.ones(1)).windows.nbytes
        size = min(self.capacity, _BATCH_SIZE, max(1, _BATCH_BYTES // transition_bytes))
        assert self._storage is not None
        slots = np.arange(len(self))
        self.set_errors(slots, self._storage.serials[slots], self.errors_at(slots, errors_of, size))

    def get_config(self) -> dict[str, Any]:
        own = {"memory_type": "td_error", "per_uniform_episodes": self.sampler.uniform_episodes}
        return super().get_config() | own

    def _new_priority(self) -> float:
        return MIN_PRIORITY
