"""The Rainbow article's four memories, in which an experience is any object."""

import numpy as np

from rainbow_keras import memory

_NO_FRAME = np.zeros(1, np.uint8)


class _ArticleMemory:
    """One of our own memories does the sampling, and holds a blank transition per experience."""

    def __init__(self, replay: memory.ReplayMemory) -> None:
        self.capacity = replay.capacity
        self._replay = replay
        self._experiences: dict[int, object] = {}  # by slot
        # A slot gets a new serial number when it is reused. With the number from the time of the
        # draw, `update` cannot change the priority of a newer experience by mistake.
        self._drawn_serials: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._replay)

    def add(self, experience: object) -> None:
        """Stores an experience.

        Args:
            experience: any object, such as the article's (state0, action, reward, state1).
        """
        slot = self._replay.add(_NO_FRAME, 0, 0, _NO_FRAME, 0)
        self._experiences[slot] = experience

    def sample(self, batch_size: int, step: int = 0) -> tuple[list[int], list, np.ndarray]:
        """Draws a batch, and returns its indexes, its experiences and their importance weights.

        Args:
            batch_size: how many experiences to draw.
            step: the training step, which decides beta.
        """
        batch = self._replay.sample(batch_size, step)
        indexes = batch.slots.tolist()
        self._drawn_serials.update(zip(indexes, batch.serials.tolist(), strict=True))
        experiences = [self._experiences[index] for index in indexes]
        return indexes, experiences, batch.weights

    def update(self, index: int, experience: object, td_error: float) -> None:
        """Sets the priority of an experience that was drawn.

        Args:
            index: as `sample` returned it.
            experience: unused. The article needs it, since its draws remove the experience.
            td_error: the new error, of either sign.
        """
        if index not in self._drawn_serials:
            raise ValueError(f"index must be one that sample() returned; got {index!r}.")
        serials = np.array([self._drawn_serials[index]])
        self._replay.set_errors(np.array([index]), serials, np.ravel(td_error))


class ReplayMemory(_ArticleMemory):
    """Draws every experience with the same chance.

    Args:
        capacity: how many experiences it keeps. The oldest makes room for a new one.
        seed: makes the draws repeatable.
    """

    def __init__(self, capacity: int, *, seed: int | None = None) -> None:
        super().__init__(memory.ReplayMemory(capacity, seed=seed))


class PERGreedyMemory(_ArticleMemory):
    """Always draws the largest errors.

    Args:
        capacity: how many experiences it keeps. The lowest priority makes room for a new one.
        alpha: unused, as in the article.
        beta_initial: unused.
        beta_steps: unused.
        enable_is: unused.
    """

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.0,
        beta_steps: int = 10_000,
        enable_is: bool = False,
    ) -> None:
        super().__init__(memory.PERGreedyMemory(capacity, eviction="lowest"))


class PERProportionalMemory(_ArticleMemory):
    """Draws in proportion to (|error| + 0.0001)^alpha.

    Args:
        capacity: how many experiences it keeps. The oldest makes room for a new one.
        alpha: how much the errors count, from 0 for uniform replay to 1.
        beta_initial: the exponent of the importance weights at step 0.
        beta_steps: the steps over which that exponent rises to 1.
        enable_is: whether to give importance weights. Without it, every weight is 1.
        seed: makes the draws repeatable.

    Example:
        memory = PERProportionalMemory(10_000, 0.6)
        memory.add(("state0", "action", "reward", "state1"))
        indexes, experiences, weights = memory.sample(32, step=0)
        memory.update(indexes[0], experiences[0], td_error=-0.5)
    """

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
        replay = memory.PERProportionalMemory(
            capacity, alpha, beta_initial, beta_steps, enable_is, seed=seed
        )
        super().__init__(replay)


class PERRankBaseMemory(_ArticleMemory):
    """Draws by the rank of the error.

    Args:
        capacity: how many experiences it keeps. The lowest priority makes room for a new one.
        alpha: how much the rank counts, from 0 for uniform replay to 1.
        beta_initial: the exponent of the importance weights at step 0.
        beta_steps: the steps over which that exponent rises to 1.
        enable_is: whether to give importance weights. Without it, every weight is 1.
        law: "paper" for rank^-alpha, or "power" or "linear" for the two in the article's code.
        seed: makes the draws repeatable.
    """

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
        replay = memory.PERRankBaseMemory(
            capacity,
            alpha,
            beta_initial,
            beta_steps,
            enable_is,
            law=law,
            eviction="lowest",
            seed=seed,
        )
        super().__init__(replay)
