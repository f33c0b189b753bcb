"""What an agent chooses at a step: one of its actions, or one in each of several branches.

Q-values and masks are one flat row either way, with the branches end to end.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.checks import Whole

Action = Any  # a number from 0, or an array with one for each branch


class Actions:
    _starts: Any = 0  # of each branch, in a row of Q-values

    def __init__(self, count: int) -> None:
        self.count = count

    def read(self, name: str, action: Any) -> Action:
        return Whole(0, self.count - 1)(name, action)

    def one_hot(self, action: Action) -> np.ndarray:
        row = np.zeros(self.count, np.float32)
        row[self._starts + action] = 1
        return row

    def flat_mask(self, mask: Any) -> Any:
        return mask

    def allows(self, mask: np.ndarray, action: Action) -> bool:
        return bool(mask[action])

    def is_stuck(self, mask: np.ndarray) -> bool:
        return not mask.any()

    def random(self, rng: np.random.Generator, mask: np.ndarray | None) -> Action:
        return int(rng.choice(self.count if mask is None else np.flatnonzero(mask)))


class Branches(Actions):
    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(sum(sizes))
        self.sizes, self._starts = sizes, np.cumsum([0, *sizes])[:-1]
        self.slices = [slice(*ends) for ends in itertools.pairwise([*self._starts, self.count])]

    def read(self, name: str, action: Any) -> Action:
        if np.size(action) != len(self.sizes):
            raise ValueError(f"{name} needs a number for each of {self.sizes}; got {action!r}.")
        pairs = zip(self.sizes, np.ravel(action), strict=True)
        return np.array([Whole(0, size - 1)(name, choice) for size, choice in pairs])

    def flat_mask(self, mask: Any) -> Any:
        """Gymnasium gives a mask for each branch, and sb3-contrib gives them end to end."""
        shapes = [np.shape(part) for part in mask] if np.iterable(mask) else None
        return np.concatenate(list(mask)) if shapes == [(size,) for size in self.sizes] else mask

    def allows(self, mask: np.ndarray, action: Action) -> bool:
        return bool(mask[self._starts + action].all())

    def is_stuck(self, mask: np.ndarray) -> bool:
        return not np.logical_or.reduceat(mask, self._starts).all()

    def random(self, rng: np.random.Generator, mask: np.ndarray | None) -> Action:
        legal = np.ones(self.count, bool) if mask is None else mask
        return np.array([rng.choice(np.flatnonzero(legal[branch])) for branch in self.slices])
