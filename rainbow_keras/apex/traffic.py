"""Who waits for whom, and how stale the actors' weights are."""

import time

from rainbow_keras.apex.rollouts import Parcel


class Traffic:
    """Counts from its making, so each reading takes a new one."""

    def __init__(self) -> None:
        self.learner_waited = 0.0  # seconds
        self._began = time.perf_counter()
        self._actors_waited = self._actors_worked = 0.0
        self._ages: list[int] = []

    def count(self, parcel: Parcel, weights_age: int) -> None:
        self._actors_waited += parcel.seconds_waiting
        self._actors_worked += parcel.seconds_working
        self._ages.append(weights_age)

    def has_parcels(self) -> bool:
        return bool(self._ages)

    def read(self) -> dict[str, float]:
        """The waits are shares of that side's time. The age is in updates."""
        return {
            "learner_waits": self.learner_waited / (time.perf_counter() - self._began),
            "actors_wait": self._actors_waited / (self._actors_waited + self._actors_worked),
            "weights_age": sum(self._ages) / len(self._ages),
        }
