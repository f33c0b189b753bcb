"""Who waits for whom, and how stale the actors' weights are."""

import statistics
import time

from rainbow_keras.apex.rollouts import Rollout


class Throughput:
    """Counts from when it is made, so each reading takes a new one."""

    def __init__(self) -> None:
        self.learner_waited = 0.0  # seconds
        self._actors_waited = 0.0
        self._actors_worked = 0.0
        self._weights_ages: list[int] = []
        self._began = time.perf_counter()

    def count(self, rollout: Rollout, weights_age: int) -> None:
        self._actors_waited += rollout.seconds_waiting
        self._actors_worked += rollout.seconds_working
        self._weights_ages.append(weights_age)

    def has_rollouts(self) -> bool:
        return bool(self._weights_ages)

    def read(self) -> dict[str, float]:
        """The waits are shares of that side's time. The age is in updates."""
        return {
            "learner_waits": self.learner_waited / (time.perf_counter() - self._began),
            "actors_wait": self._actors_waited / (self._actors_waited + self._actors_worked),
            "weights_age": statistics.fmean(self._weights_ages),
        }
