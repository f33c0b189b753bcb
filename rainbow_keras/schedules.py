"""Schedules: values that depend on the step, and perhaps on the length of the run."""

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_MANUAL_STEPS = 100_000  # how long a loop written by hand is first taken to last
_FAST_DECAY_END = 0.2  # the progress at which epsilon's fast decay ends
_SLOW_DECAY_LENGTH = 0.5
_WITH_HEAD_START = 0.05  # the highest epsilon, so that a guided agent plays about like its guide
_NB_STAIRS = 256  # setting a learning rate takes as long as a small update, so it moves in stairs


@dataclass(slots=True)
class Budget:
    """The steps that the run is expected to learn for. docs/settings.md has the rules."""

    start: int = 0
    end: int = 0
    steps_learned: int = 0  # between the warm-up and the start
    has_head_start: bool = False  # from a guide or demonstrations, which count as long learning

    @property
    def length(self) -> int:
        return max(1, self.end - self.start)

    @property
    def share(self) -> float:
        """This budget's share of all the steps that the agent will have learned for."""
        return 0.0 if self.has_head_start else self.length / (self.length + self.steps_learned)

    def progress(self, step: int) -> float:
        """From 0 at the start to 1 at the end."""
        return 0.0 if step <= self.start else min(1.0, (step - self.start) / self.length)

    def extend(self, step: int, nb_steps: int, nb_steps_warmup: int) -> None:
        """Makes room for `nb_steps` more. If the budget was used up, the schedules start again."""
        if step >= self.end:
            self.start = max(step, nb_steps_warmup)
            self.steps_learned = self.start - nb_steps_warmup
        self.end = max(self.end, step + nb_steps)

    def extend_if_used_up(self, step: int, nb_steps_warmup: int) -> None:
        """For a loop written by hand, which does not say how long it will run."""
        if step >= self.end:
            self.extend(step, max(step, _MANUAL_STEPS), nb_steps_warmup)

    def restart(self, step: int) -> None:
        """Fits the schedules to the remaining steps, unless they have hardly decayed yet."""
        if _FAST_DECAY_END < self.progress(step) < 1:
            self.steps_learned += step - self.start
            self.start = step


class Schedule(abc.ABC):
    @abc.abstractmethod
    def __call__(self, step: int, budget: Budget) -> float:
        """The value at this step."""


@dataclass(frozen=True)
class Linear(Schedule):
    """A straight line that ends after `nb_steps`, or with None, at the end of the budget."""

    first: float
    last: float
    nb_steps: int | None = None

    def __call__(self, step: int, budget: Budget) -> float:
        if self.nb_steps is None:
            return self.first + (self.last - self.first) * budget.progress(step)
        if step >= self.nb_steps:
            return self.last
        return self.first + (self.last - self.first) * step / self.nb_steps


@dataclass(frozen=True)
class PiecewiseLinear(Schedule):
    """Straight lines between (step, value) points."""

    points: Sequence[Sequence[float]]

    def __call__(self, step: int, budget: Budget) -> float:
        steps, values = zip(*self.points, strict=True)
        return float(np.interp(step, steps, values))


@dataclass(frozen=True)
class Exponential(Schedule):
    """The distance from `last` shrinks by a factor of e every `nb_steps`."""

    first: float
    last: float
    nb_steps: int

    def __call__(self, step: int, budget: Budget) -> float:
        remaining = math.exp(-step / self.nb_steps) if self.nb_steps else 0.0
        return self.last + (self.first - self.last) * remaining


@dataclass(frozen=True)
class Cosine(Schedule):
    """Half a cosine wave over the budget."""

    first: float
    last: float

    def __call__(self, step: int, budget: Budget) -> float:
        stair = math.floor(budget.progress(step) * _NB_STAIRS) / _NB_STAIRS
        remaining = (1 + math.cos(math.pi * stair)) / 2
        return self.last + (self.first - self.last) * remaining


@dataclass(frozen=True)
class TwoPhaseDecay(Schedule):
    """A fast decay to ten times the last value, and then a slow one, over the budget."""

    first: float
    last: float

    def __call__(self, step: int, budget: Budget) -> float:
        middle = min(self.first, 10 * self.last)
        if budget.has_head_start:
            middle = min(middle, max(self.last, _WITH_HEAD_START))
        progress = budget.progress(step)
        if progress >= _FAST_DECAY_END:
            return self.last + (middle - self.last) * _left_of_slow_decay(progress)
        # An agent that has learned before starts lower.
        return middle + (self.first - middle) * budget.share * (1 - progress / _FAST_DECAY_END)


@dataclass(frozen=True)
class LateDecay(Schedule):
    """It stays at its first value during the fast phase of `TwoPhaseDecay`, and then falls."""

    first: float
    last: float

    def __call__(self, step: int, budget: Budget) -> float:
        remaining = _left_of_slow_decay(budget.progress(step))
        return self.last + (self.first - self.last) * budget.share * remaining


def _left_of_slow_decay(progress: float) -> float:
    return min(1.0, max(0.0, 1 - (progress - _FAST_DECAY_END) / _SLOW_DECAY_LENGTH))
