"""The policies that the exploration settings describe: ez-greedy, with epsilon on a schedule."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras import schedules
from rainbow_keras.acting.policies import (
    EpsGreedyQPolicy,
    EzGreedyQPolicy,
    GreedyQPolicy,
    LinearAnnealedPolicy,
    Policy,
)
from rainbow_keras.settings.groups import ExplorationSettings


class _EpsilonOnSchedule(EzGreedyQPolicy):
    """Checkpoints hold the names of its subclasses, and their constructors' arguments."""

    def __init__(self, schedule: schedules.Schedule, max_steps: int) -> None:
        self._schedule = schedule
        self._set_lengths(max_steps)

    @property
    def eps(self) -> float:  # type: ignore[override]
        return self._schedule(self.agent.step, self.agent.budget)


class ScheduledEpsilon(_EpsilonOnSchedule):
    """Epsilon along straight lines between (step, epsilon) points."""

    def __init__(self, points: Sequence[Sequence[float]], max_steps: int = 1) -> None:
        self.points = [list(point) for point in points]
        super().__init__(schedules.PiecewiseLinear(self.points), max_steps)


class ExponentialEpsilon(_EpsilonOnSchedule):
    """Epsilon's distance from `end` shrinks by a factor of e every `nb_steps`."""

    def __init__(self, start: float, end: float, nb_steps: int, max_steps: int = 1) -> None:
        self.start = start
        self.end = end
        self.nb_steps = nb_steps
        super().__init__(schedules.Exponential(start, end, nb_steps), max_steps)


class PlannedEpsilon(_EpsilonOnSchedule):
    """Epsilon from `start` to `end` over the run, however long that is."""

    def __init__(self, start: float, end: float, max_steps: int = 1) -> None:
        self.start = start
        self.end = end
        self._revisit_schedule = schedules.LateDecay(start, end)
        super().__init__(schedules.TwoPhaseDecay(start, end), max_steps)

    def select_on_revisit(self, q_values: np.ndarray) -> int:
        """For an observation that the episode has met before. The agent may be stuck there."""
        eps = self._revisit_schedule(self.agent.step, self.agent.budget)
        return self._select(q_values, max(eps, self.eps))


def default_policy(settings: ExplorationSettings, is_noisy: bool) -> Policy:
    if is_noisy:
        return GreedyQPolicy()  # the noise explores
    start = settings.initial_epsilon
    end = settings.final_epsilon
    max_steps = settings.max_random_steps
    if settings.epsilon_schedule is not None:
        return ScheduledEpsilon(settings.epsilon_schedule, max_steps)
    if settings.exploration_steps is None:
        return PlannedEpsilon(start, end, max_steps)
    if settings.epsilon_decay == "exponential":
        return ExponentialEpsilon(start, end, settings.exploration_steps, max_steps)
    inner = EzGreedyQPolicy(max_steps=max_steps) if max_steps > 1 else EpsGreedyQPolicy()
    return LinearAnnealedPolicy(inner, "eps", start, end, 0.0, settings.exploration_steps)


def epsilon_at(policy: Policy, step: int) -> float:
    """The chance of a uniformly random action while training; 0 for policies without one."""
    if not isinstance(policy, LinearAnnealedPolicy):
        return float(getattr(policy, "eps", 0.0))
    if policy.attr == "eps":
        return policy.value_at(step)
    return epsilon_at(policy.inner_policy, step)
