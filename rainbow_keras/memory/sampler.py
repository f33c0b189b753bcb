"""What a sampling rule is, and the uniform one."""

from typing import Any

import numba
import numpy as np

Draw = tuple[np.ndarray, np.ndarray | None]


class Sampler:
    """A sampling rule. It knows only slots and priorities, and needs only `sample`.

    A rule that keeps an index over the priorities also overrides `reset` and `update`. Loading a
    checkpoint calls both, so such an index needs no saving.
    """

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        """Returns `count` indices into `priorities`, and each one's chance of being drawn.

        The chances feed the importance weights; None leaves all weights at 1.
        """
        raise NotImplementedError(f"{type(self).__name__} must define sample().")

    def reset(self, capacity: int) -> None:
        """Called before the first transition is stored."""

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Called with slots that were filled or got new priorities, before the next draw."""

    def evict(self) -> int | None:
        """The slot that a full memory should overwrite; None for the oldest."""
        return None

    def get_state(self) -> dict[str, Any]:
        """Anything else that a checkpoint should keep: JSON values and arrays."""
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Takes back what `get_state` returned."""


class UniformSampler(Sampler):
    """Every stored transition is equally likely, with replacement."""

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        return rng.integers(len(priorities), size=count), None


def stratified(count: int, rng: np.random.Generator) -> np.ndarray:
    """One random point in each of `count` equal parts of [0, 1)."""
    return _spread(rng.random(count))


@numba.njit(cache=True)
def _spread(points: np.ndarray) -> np.ndarray:
    for i in range(len(points)):
        points[i] = (i + points[i]) / len(points)
    return points
