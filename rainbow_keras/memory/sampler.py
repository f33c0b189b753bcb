"""What a sampling rule is, and the uniform one."""

from typing import TypeAlias

import numba
import numpy as np

from rainbow_keras.type_aliases import State

Draw: TypeAlias = tuple[np.ndarray, np.ndarray | None]  # slots, and the probability of each


class Sampler:
    """The base of sampling rules. A rule knows only slots and priorities, and needs only `sample`.

    A slot is the index of a stored transition. A rule that keeps an index over the priorities,
    such as a tree, also overrides `reset` and `update`. Loading a checkpoint calls both, so such
    an index needs no saving.

    Example:
        class Proportional(Sampler):
            def sample(self, priorities, count, rng):
                probabilities = priorities / priorities.sum()
                slots = rng.choice(len(priorities), count, p=probabilities)
                return slots, probabilities[slots]

        memory = ReplayMemory(10_000, sampler=Proportional())
    """

    # The RAM that the rule's index takes for each slot. It counts in the memory's `nbytes`.
    bytes_per_slot = 0

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        """Draws slots.

        Args:
            priorities: the priority of each stored transition, by slot.
            count: the number of slots to draw.
            rng: the memory's generator.

        Returns:
            The slots, and each one's probability of being drawn. The probabilities give the
            importance weights. None in their place leaves all the weights at 1.
        """
        raise NotImplementedError(f"{type(self).__name__} must define sample().")

    def reset(self, capacity: int) -> None:
        """Called before the first transition is stored.

        Args:
            capacity: the number of slots in the memory.
        """

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Called with what has changed, before the next draw.

        Args:
            slots: the slots that were filled, or that got new priorities.
            priorities: the new priority of each of these slots.
        """

    def evict(self) -> int | None:
        """Returns the slot that a full memory should overwrite, or None for the oldest."""
        return None

    def get_state(self) -> State:
        """Returns anything else that a checkpoint should keep, as JSON values and arrays."""
        return {}

    def set_state(self, state: State) -> None:
        """Restores the rule from a checkpoint.

        Args:
            state: what `get_state` returned.
        """


class UniformSampler(Sampler):
    """Every stored transition is equally likely, with replacement."""

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        return rng.integers(len(priorities), size=count), None


def stratified(count: int, rng: np.random.Generator) -> np.ndarray:
    """One random point in each of `count` equal parts of [0, 1)."""
    return _move_into_strata(rng.random(count))


@numba.njit(cache=True)
def _move_into_strata(points: np.ndarray) -> np.ndarray:
    """Moves point i from [0, 1) into the i-th of as many equal parts as there are points."""
    for i in range(len(points)):
        points[i] = (i + points[i]) / len(points)
    return points
