"""Training from a memory that a reader wrote in the Rainbow article's manner."""

from typing import Any

import numpy as np

from rainbow_keras.memory import ram
from rainbow_keras.memory.replay import Batch, ReplayMemory
from rainbow_keras.memory.storage import Storage
from rainbow_keras.settings.groups import MemorySettings
from rainbow_keras.transition import Transition, stacked

METHODS = ("add", "sample", "update", "__len__")


class Experience(tuple):
    """The article's (state0, action, reward, state1). What it leaves out rides along."""

    discount: float
    transition: Transition


class MemoryAdapter(ReplayMemory):
    """Stands between the agent and `own`, which holds the experiences and chooses among them."""

    can_sample_ahead = False  # the article's memories pop what they draw, until it is updated

    def __init__(self, own: Any) -> None:
        super().__init__(getattr(own, "capacity", MemorySettings.memory_max_size))
        self.own, self._name = own, type(own).__name__
        self._transition_bytes = 0
        self._drawn: list[tuple[Any, Experience]] = []

    def __len__(self) -> int:
        return len(self.own)

    @property
    def nbytes(self) -> int:
        return self.capacity * self._transition_bytes

    def open(self, frame: np.ndarray, window_length: int) -> Storage:
        """Only the frames of steps that still wait for their rewards are kept here."""
        if self._storage is None:
            self._transition_bytes = 2 * window_length * frame.nbytes
            if hasattr(self.own, "capacity"):
                ram.require_room(self.capacity, self.nbytes)
            self._storage = Storage(1, frame, window_length, compress=False)
        return self._storage

    def store(self, transition: Transition) -> int:
        assert self._storage is not None
        ids = np.array([transition.state, transition.next_state])
        state0, state1 = self._storage.pool.store.take(ids)
        experience = Experience((state0, transition.action, transition.reward, state1))
        experience.discount = transition.discount
        experience.transition = transition._replace(state=state0, next_state=state1)
        self.own.add(experience)
        return 0

    def sample(self, batch_size: int, step: int = 0, nb_batches: int = 1) -> Batch:
        indexes, experiences, weights = self._checked(self.own.sample(batch_size, step), batch_size)
        self._drawn = list(zip(indexes, experiences, strict=True))
        drawn, slots = stacked([each.transition for each in experiences]), np.arange(batch_size)
        windows = np.array([drawn.state, drawn.next_state])
        return Batch(windows, drawn, np.asarray(weights, np.float32), slots, 0 * slots)

    def update(self, batch: Batch, errors: Any) -> None:
        for (index, experience), error in zip(self._drawn, np.abs(errors).tolist(), strict=True):
            self.own.update(index, experience, error)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"memory_type": "custom"}

    def get_state(self) -> dict[str, Any]:
        """Nothing: keeping the reader's objects would take a pickle."""
        return {}

    def _checked(self, drawn: Any, size: int) -> Any:
        parts = drawn if isinstance(drawn, tuple | list) else ()
        if [len(part) if hasattr(part, "__len__") else None for part in parts] != [size] * 3:
            raise ValueError(
                f"{self._name}.sample must return (indexes, batchs, weights), each with "
                f"batch_size={size} entries. Without importance sampling, the weights are all 1."
            )
        if strangers := [each for each in drawn[1] if not isinstance(each, Experience)]:
            raise ValueError(
                f"{self._name}.sample returned {strangers[0]!r:.60} among its batchs. Return the "
                "very objects that add() was given, and never an empty place of a sum tree."
            )
        return drawn
