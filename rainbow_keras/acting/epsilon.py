"""The schedules of epsilon that the exploration settings describe."""

import math
from typing import Any

import numpy as np

from rainbow_keras.acting.policies import (
    EpsGreedyQPolicy,
    EzGreedyQPolicy,
    GreedyQPolicy,
    LinearAnnealedPolicy,
    Policy,
)
from rainbow_keras.settings.groups import ExplorationSettings


class ScheduledEpsilon(EzGreedyQPolicy):
    """Epsilon along straight lines between (step, epsilon) points."""

    def __init__(self, points: Any, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.points = [list(point) for point in points]

    @property
    def eps(self) -> float:  # type: ignore[override]
        steps, values = zip(*self.points, strict=True)
        return float(np.interp(self.agent.step, steps, values))


class ExponentialEpsilon(EzGreedyQPolicy):
    """Epsilon's distance from `end` shrinks by a factor of e every `nb_steps`."""

    def __init__(self, start: float, end: float, nb_steps: int, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.start, self.end, self.nb_steps = start, end, nb_steps

    @property
    def eps(self) -> float:  # type: ignore[override]
        left = math.exp(-self.agent.step / self.nb_steps) if self.nb_steps else 0.0
        return self.end + (self.start - self.end) * left


class PlannedEpsilon(EzGreedyQPolicy):
    """Epsilon from `start` to `end` over the run, however long that is."""

    def __init__(self, start: float, end: float, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.start, self.end = start, end

    @property
    def eps(self) -> float:  # type: ignore[override]
        return self.agent.plan.epsilon(self.agent.step, self.start, self.end)


def default_policy(settings: ExplorationSettings, is_noisy: bool) -> Policy:
    if is_noisy:
        return GreedyQPolicy()  # the noise explores
    start, end, hold = settings.initial_epsilon, settings.final_epsilon, settings.max_random_steps
    if settings.epsilon_schedule is not None:
        return ScheduledEpsilon(settings.epsilon_schedule, hold)
    if settings.exploration_steps is None:
        return PlannedEpsilon(start, end, hold)
    if settings.epsilon_decay == "exponential":
        return ExponentialEpsilon(start, end, settings.exploration_steps, hold)
    inner = EzGreedyQPolicy(max_steps=hold) if hold > 1 else EpsGreedyQPolicy()
    return LinearAnnealedPolicy(inner, "eps", start, end, 0.0, settings.exploration_steps)


def epsilon_at(policy: Any, step: int) -> float:
    """The chance of a uniformly random action while training; 0 for policies without one."""
    if isinstance(policy, LinearAnnealedPolicy):
        annealed = policy.attr == "eps"
        return policy.value_at(step) if annealed else epsilon_at(policy.inner_policy, step)
    return float(getattr(policy, "eps", 0.0))
