"""The Rainbow article's four memories. An experience is any object; a real memory picks them."""

from typing import Any

import numpy as np

from rainbow_keras import memory

_NO_FRAME = np.zeros(1, np.uint8)


class _Experiences:
    def __init__(self, chooser: memory.ReplayMemory) -> None:
        self.capacity, self._chooser = chooser.capacity, chooser
        self._by_slot: dict[int, Any] = {}
        self._drawn_serials: dict[int, int] = {}  # to tell when a drawn experience has left since

    def __len__(self) -> int:
        return len(self._chooser)

    def add(self, experience: Any) -> None:
        self._by_slot[self._chooser.add(_NO_FRAME, 0, 0, _NO_FRAME, 0)] = experience

    def sample(self, batch_size: int, step: int = 0) -> tuple[list[int], list[Any], np.ndarray]:
        """The indexes, their experiences, and their importance weights."""
        batch = self._chooser.sample(batch_size, step)
        indexes = batch.slots.tolist()
        self._drawn_serials.update(zip(indexes, batch.serials.tolist(), strict=True))
        return indexes, [self._by_slot[index] for index in indexes], batch.weights

    def update(self, index: int, experience: Any, td_error: float) -> None:
        """Sets the priority of what `sample` returned under this index."""
        if index not in self._drawn_serials:
            raise ValueError(f"index must be one that sample() returned; got {index!r}.")
        serials = np.array([self._drawn_serials[index]])
        self._chooser.set_errors(np.array([index]), serials, np.ravel(td_error))


class ReplayMemory(_Experiences):
    """Every experience is equally likely."""

    def __init__(self, capacity: int, *, seed: int | None = None) -> None:
        super().__init__(memory.ReplayMemory(capacity, seed=seed))


class PERGreedyMemory(_Experiences):
    """Always the largest errors. As in the article, it ignores all arguments but the capacity."""

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.0,
        beta_steps: int = 10_000,
        enable_is: bool = False,
    ) -> None:
        super().__init__(memory.PERGreedyMemory(capacity, eviction="lowest"))


class PERProportionalMemory(_Experiences):
    """In proportion to (|error| + 0.0001)^alpha."""

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.0,
        beta_steps: int = 10_000,
        enable_is: bool = False,
        *,
        seed: int | None = None,
    ) -> None:
        rule = alpha, beta_initial, beta_steps, enable_is
        super().__init__(memory.PERProportionalMemory(capacity, *rule, seed=seed))


class PERRankBaseMemory(_Experiences):
    """By the rank of the error. `law` may also be the article's "power" or "linear"."""

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.0,
        beta_steps: int = 10_000,
        enable_is: bool = False,
        *,
        law: str = "paper",
        seed: int | None = None,
    ) -> None:
        rule = alpha, beta_initial, beta_steps, enable_is
        chooser = memory.PERRankBaseMemory(capacity, *rule, law=law, eviction="lowest", seed=seed)
        super().__init__(chooser)
