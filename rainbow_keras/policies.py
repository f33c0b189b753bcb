"""Rules that pick an action from Q-values, with keras-rl's names, arguments and defaults."""

import math
from typing import Any, Protocol

import numpy as np

from rainbow_keras.checks import Real, Whole
from rainbow_keras.config import MOST_RANDOM_STEPS, Config
from rainbow_keras.plan import Plan


class Owner(Protocol):
    """What a policy reads of its agent."""

    step: int
    training: bool

    @property
    def rng(self) -> np.random.Generator: ...

    @property
    def plan(self) -> Plan: ...


class Policy:
    """Base class. Override `select_action`, and draw from `self.rng` to follow the agent's seed.

    Under an action mask, `q_values` holds the legal actions only.
    """

    agent: Owner = None  # type: ignore[assignment]

    def _set_agent(self, agent: Owner) -> None:
        self.agent = agent

    @property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng() if self.agent is None else self.agent.rng

    @property
    def metrics_names(self) -> list[str]:
        return []

    @property
    def metrics(self) -> list[float]:
        return []

    def select_action(self, q_values: np.ndarray) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define select_action(q_values).")

    def get_config(self) -> dict[str, Any]:
        return {}


class GreedyQPolicy(Policy):
    """Always the best action."""

    def select_action(self, q_values: np.ndarray) -> int:
        return int(np.asarray(q_values).argmax())


class EpsGreedyQPolicy(Policy):
    """A random action with probability `eps`, otherwise the best."""

    def __init__(self, eps: float = 0.1) -> None:
        self.eps = Real(0, 1)("eps", eps)

    def select_action(self, q_values: np.ndarray) -> int:
        rng = self.rng
        if rng.random() < self.eps:
            return int(rng.integers(len(q_values)))
        return int(np.asarray(q_values).argmax())

    def get_config(self) -> dict[str, Any]:
        return {"eps": self.eps}


class EzGreedyQPolicy(EpsGreedyQPolicy):
    """ez-greedy (Dabney et al., 2021): a random action is held, so that it gets somewhere.

    It lasts for n decisions with a chance in proportion to 1 / n^2, up to `max_steps`. The actor
    counts them for each env, and lets go when the episode ends or a mask forbids the action.
    """

    nb_repeats = 0  # of the action just selected

    def __init__(self, eps: float = 0.1, max_steps: int = 100) -> None:
        super().__init__(eps)
        self._set_lengths(max_steps)

    def select_action(self, q_values: np.ndarray) -> int:
        rng, self.nb_repeats = self.rng, 0
        if rng.random() >= self.eps:
            return int(np.asarray(q_values).argmax())
        if self.max_steps > 1:
            self.nb_repeats = int(self._totals.searchsorted(rng.random() * self._totals[-1]))
        return int(rng.integers(len(q_values)))

    def get_config(self) -> dict[str, Any]:
        return {"eps": self.eps, "max_steps": self.max_steps}

    def _set_lengths(self, max_steps: int) -> None:
        self.max_steps = Whole(1, MOST_RANDOM_STEPS)("max_steps", max_steps)
        self._totals = np.cumsum(np.arange(1.0, self.max_steps + 1) ** -2)


class BoltzmannQPolicy(Policy):
    """Actions in proportion to exp(Q / tau). `clip` bounds the exponent, less its maximum."""

    def __init__(self, tau: float = 1.0, clip: tuple[float, float] = (-500.0, 500.0)) -> None:
        self.tau = Real(0, above=True)("tau", tau)
        self.clip = (float(clip[0]), float(clip[1]))

    def select_action(self, q_values: np.ndarray) -> int:
        scaled = np.asarray(q_values, np.float64) / self.tau
        totals = np.cumsum(np.exp(np.clip(scaled - scaled.max(), *self.clip)))
        return int(np.searchsorted(totals, self.rng.random() * totals[-1]))

    def get_config(self) -> dict[str, Any]:
        return {"tau": self.tau, "clip": list(self.clip)}


class MaxBoltzmannQPolicy(BoltzmannQPolicy):
    """Boltzmann's choice with probability `eps`, otherwise the best action."""

    def __init__(
        self, eps: float = 0.1, tau: float = 1.0, clip: tuple[float, float] = (-500.0, 500.0)
    ) -> None:
        super().__init__(tau, clip)
        self.eps = Real(0, 1)("eps", eps)

    def select_action(self, q_values: np.ndarray) -> int:
        explores = self.rng.random() < self.eps
        return super().select_action(q_values) if explores else int(np.argmax(q_values))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"eps": self.eps}


class BoltzmannGumbelQPolicy(Policy):
    """Gumbel noise on each Q-value, of size C / sqrt(times chosen) (Cesa-Bianchi et al., 2017)."""

    def __init__(self, C: float = 1.0, action_counts: Any = None) -> None:
        self.C = Real(0, above=True)("C", C)
        self.action_counts = None if action_counts is None else np.array(action_counts, float)

    def select_action(self, q_values: np.ndarray) -> int:
        if self.action_counts is None:
            self.action_counts = np.ones(getattr(self.agent, "nb_actions", len(q_values)))
        if len(q_values) != len(self.action_counts):
            raise ValueError("BoltzmannGumbelQPolicy counts each action, so it cannot take a mask.")
        noise = self.rng.gumbel(size=len(q_values)) * self.C / np.sqrt(self.action_counts)
        action = int(np.argmax(q_values + noise))
        self.action_counts[action] += 1
        return action

    def get_config(self) -> dict[str, Any]:
        counts = None if self.action_counts is None else self.action_counts.tolist()
        return {"C": self.C, "action_counts": counts}


class SoftmaxPolicy(Policy):
    """Draws by the given `probs`, as in keras-rl, or else by the softmax of the Q-values."""

    def select_action(self, nb_actions: Any = None, probs: Any = None, q_values: Any = None) -> int:  # type: ignore[override]
        if probs is None:
            weights = np.exp(np.asarray(q_values, float) - np.max(q_values))
            probs = weights / weights.sum()
        return int(self.rng.choice(len(probs), p=probs))


class LinearAnnealedPolicy(Policy):
    """Moves an attribute of another policy from `value_max` to `value_min` over `nb_steps`."""

    def __init__(
        self,
        inner_policy: Policy,
        attr: str,
        value_max: float,
        value_min: float,
        value_test: float,
        nb_steps: int,
    ) -> None:
        if not hasattr(inner_policy, attr):
            raise ValueError(f"{type(inner_policy).__name__} has no attribute {attr!r} to anneal.")
        self.inner_policy = inner_policy
        self.attr = attr
        self.value_max = Real()("value_max", value_max)
        self.value_min = Real()("value_min", value_min)
        self.value_test = Real()("value_test", value_test)
        self.nb_steps = Whole(0)("nb_steps", nb_steps)

    def _set_agent(self, agent: Owner) -> None:
        super()._set_agent(agent)
        attach(self.inner_policy, agent)

    def value_at(self, step: int) -> float:
        return ramp(self.value_max, self.value_min, step, self.nb_steps)

    def get_current_value(self) -> float:
        return self.value_at(self.agent.step) if self.agent.training else self.value_test

    def select_action(self, q_values: np.ndarray) -> int:
        setattr(self.inner_policy, self.attr, self.get_current_value())
        return self.inner_policy.select_action(q_values=q_values)

    @property
    def nb_repeats(self) -> int:
        return getattr(self.inner_policy, "nb_repeats", 0)

    @property
    def metrics_names(self) -> list[str]:
        return [f"mean_{self.attr}"]

    @property
    def metrics(self) -> list[float]:
        return [getattr(self.inner_policy, self.attr)]

    def get_config(self) -> dict[str, Any]:
        names = ("attr", "value_max", "value_min", "value_test", "nb_steps")
        return {"inner_policy": describe(self.inner_policy)} | {n: getattr(self, n) for n in names}


class ScheduledEpsilon(EzGreedyQPolicy):
    """Epsilon along straight lines between (step, epsilon) points."""

    def __init__(self, points: Any, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.points = [list(point) for point in points]

    @property
    def eps(self) -> float:  # type: ignore[override]
        steps, values = zip(*self.points, strict=True)
        return float(np.interp(self.agent.step, steps, values))

    def get_config(self) -> dict[str, Any]:
        return {"points": self.points, "max_steps": self.max_steps}


class ExponentialEpsilon(EzGreedyQPolicy):
    """Epsilon's distance from `end` shrinks by a factor of e every `nb_steps`."""

    def __init__(self, start: float, end: float, nb_steps: int, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.start, self.end, self.nb_steps = start, end, nb_steps

    @property
    def eps(self) -> float:  # type: ignore[override]
        left = math.exp(-self.agent.step / self.nb_steps) if self.nb_steps else 0.0
        return self.end + (self.start - self.end) * left

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("start", "end", "nb_steps", "max_steps")}


class PlannedEpsilon(EzGreedyQPolicy):
    """Epsilon from `start` to `end` over the run, however long that is."""

    def __init__(self, start: float, end: float, max_steps: int = 1) -> None:
        self._set_lengths(max_steps)
        self.start, self.end = start, end

    @property
    def eps(self) -> float:  # type: ignore[override]
        return self.agent.plan.epsilon(self.agent.step, self.start, self.end)

    def get_config(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, "max_steps": self.max_steps}


_STEADY = (GreedyQPolicy, EpsGreedyQPolicy, EzGreedyQPolicy, SoftmaxPolicy)
_BOLTZMANN = (BoltzmannQPolicy, MaxBoltzmannQPolicy, BoltzmannGumbelQPolicy)
_SCHEDULED = (LinearAnnealedPolicy, ScheduledEpsilon, ExponentialEpsilon, PlannedEpsilon)
_BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in _STEADY + _BOLTZMANN + _SCHEDULED}


def default_policy(config: Config) -> Policy:
    if config.enable_noisynet:
        return GreedyQPolicy()  # the noise explores
    start, end, hold = config.initial_epsilon, config.final_epsilon, config.max_random_steps
    if config.epsilon_schedule is not None:
        return ScheduledEpsilon(config.epsilon_schedule, hold)
    if config.exploration_steps is None:
        return PlannedEpsilon(start, end, hold)
    if config.epsilon_decay == "exponential":
        return ExponentialEpsilon(start, end, config.exploration_steps, hold)
    inner = EzGreedyQPolicy(max_steps=hold) if hold > 1 else EpsGreedyQPolicy()
    return LinearAnnealedPolicy(inner, "eps", start, end, 0.0, config.exploration_steps)


def ramp(start: float, end: float, step: int, nb_steps: int) -> float:
    """A straight line from `start` that stops at `end`."""
    return end if step >= nb_steps else start + (end - start) * step / nb_steps


def attach(policy: Any, agent: Owner) -> None:
    if not callable(getattr(policy, "select_action", None)) or isinstance(policy, type):
        raise TypeError(f"A policy is an object with select_action(q_values); got {policy!r}.")
    if hasattr(policy, "_set_agent"):
        policy._set_agent(agent)


def epsilon_at(policy: Any, step: int) -> float:
    """The chance of a uniformly random action while training; 0 for policies without one."""
    if isinstance(policy, LinearAnnealedPolicy):
        annealed = policy.attr == "eps"
        return policy.value_at(step) if annealed else epsilon_at(policy.inner_policy, step)
    return float(getattr(policy, "eps", 0.0))


def describe(policy: Any) -> dict[str, Any]:
    """A policy as JSON. A user's own class has no "config", and cannot be rebuilt."""
    name = type(policy).__name__
    return {"class": name, "config": policy.get_config() if _is_built_in(policy) else None}


def rebuild(description: dict[str, Any]) -> Policy:
    config = dict(description["config"])
    if "inner_policy" in config:
        config["inner_policy"] = rebuild(config["inner_policy"])
    return _BUILT_IN[description["class"]](**config)


def _is_built_in(policy: Any) -> bool:
    inner = getattr(policy, "inner_policy", None)
    return type(policy) in _BUILT_IN.values() and (inner is None or _is_built_in(inner))
