"""Rules that pick an action from Q-values, with keras-rl's names, arguments and defaults."""

import inspect
from typing import Any

import numpy as np

from rainbow_keras.checks import Real, Whole
from rainbow_keras.settings.values import MOST_RANDOM_STEPS


class Policy:
    """Base class. Override `select_action`, and draw from `self.rng` to follow the agent's seed.

    Under an action mask, `q_values` holds the legal actions only. With branches, it is asked
    about each in turn.
    """

    agent: Any = None

    def _set_agent(self, agent: Any) -> None:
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
        """The constructor's arguments, as far as the policy keeps them under their own names."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}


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


class BoltzmannGumbelQPolicy(Policy):
    """Gumbel noise on each Q-value, of size C / sqrt(times chosen) (Cesa-Bianchi et al., 2017)."""

    def __init__(self, C: float = 1.0, action_counts: Any = None) -> None:
        self.C = Real(0, above=True)("C", C)
        self.action_counts = None if action_counts is None else np.array(action_counts, float)

    def _set_agent(self, agent: Any) -> None:
        if getattr(agent, "action_branches", None):
            raise ValueError("BoltzmannGumbelQPolicy cannot tell branches apart. Choose another.")
        super()._set_agent(agent)

    def select_action(self, q_values: np.ndarray) -> int:
        if self.action_counts is None:
            self.action_counts = np.ones(getattr(self.agent, "nb_actions", len(q_values)))
        if len(q_values) != len(self.action_counts):
            raise ValueError("BoltzmannGumbelQPolicy counts each action, so it cannot take a mask.")
        noise = self.rng.gumbel(size=len(q_values)) * self.C / np.sqrt(self.action_counts)
        action = int(np.argmax(q_values + noise))
        self.action_counts[action] += 1
        return action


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

    def _set_agent(self, agent: Any) -> None:
        super()._set_agent(agent)
        attach(self.inner_policy, agent)

    def value_at(self, step: int) -> float:
        start, end = self.value_max, self.value_min
        return end if step >= self.nb_steps else start + (end - start) * step / self.nb_steps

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


def attach(policy: Any, agent: Any) -> None:
    if not callable(getattr(policy, "select_action", None)) or isinstance(policy, type):
        raise TypeError(f"A policy is an object with select_action(q_values); got {policy!r}.")
    if hasattr(policy, "_set_agent"):
        policy._set_agent(agent)
