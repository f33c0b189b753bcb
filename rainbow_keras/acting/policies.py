"""Rules that pick an action from Q-values, with keras-rl's names, arguments and defaults."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.checks import Real, Whole
from rainbow_keras.settings.values import MOST_RANDOM_STEPS
from rainbow_keras.type_aliases import Settings


class Policy:
    """The base of all policies. Override `select_action`.

    Draw random numbers from `self.rng`, so that they follow the agent's seed. Under an action
    mask, `q_values` holds the legal actions only. With branches, the policy is asked about each
    branch in turn.

    Example:
        class SecondBest(Policy):
            def select_action(self, q_values):
                return int(np.argsort(q_values)[-2])
    """

    agent: Any = None  # The agent sets this to itself, and a subclass may read all of it.

    def _set_agent(self, agent: object) -> None:
        self.agent = agent

    @property
    def rng(self) -> np.random.Generator:
        """The agent's generator, or an unseeded one for a policy without an agent."""
        return np.random.default_rng() if self.agent is None else self.agent.rng

    @property
    def metrics_names(self) -> list[str]:
        """The names of any values that the policy adds to each step's logs."""
        return []

    @property
    def metrics(self) -> list[float]:
        """The present value for each of `metrics_names`."""
        return []

    def select_action(self, q_values: np.ndarray) -> int:
        """Returns the index of the chosen action within `q_values`.

        Args:
            q_values: a Q-value for each action to choose from.
        """
        raise NotImplementedError(f"{type(self).__name__} must define select_action(q_values).")

    def get_config(self) -> Settings:
        """The constructor's arguments, as far as the policy keeps them under their own names."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}


class GreedyQPolicy(Policy):
    """Always the best action."""

    def select_action(self, q_values: np.ndarray) -> int:
        return int(np.asarray(q_values).argmax())


class EpsGreedyQPolicy(Policy):
    """Usually the best action, and sometimes a random one.

    Args:
        eps: the probability of a random action.

    Example:
        agent = RainbowAgent.for_env(env, policy=EpsGreedyQPolicy(eps=0.05))
    """

    def __init__(self, eps: float = 0.1) -> None:
        self.eps = Real(0, 1)("eps", eps)

    def select_action(self, q_values: np.ndarray) -> int:
        rng = self.rng
        if rng.random() < self.eps:
            return int(rng.integers(len(q_values)))
        return int(np.asarray(q_values).argmax())


class EzGreedyQPolicy(EpsGreedyQPolicy):
    """ez-greedy (Dabney et al., 2021): a random action is held, so that it gets somewhere.

    It lasts for n decisions with a probability in proportion to 1 / n^2. The actor counts them for
    each env, and lets go when the episode ends or a mask makes the action illegal.

    Args:
        eps: the probability of starting a random action.
        max_steps: the largest n.
    """

    nb_repeats = 0  # how many more times to take the action that was just selected

    def __init__(self, eps: float = 0.1, max_steps: int = 100) -> None:
        super().__init__(eps)
        self._set_lengths(max_steps)

    def select_action(self, q_values: np.ndarray) -> int:
        return self._select(q_values, self.eps)

    def _select(self, q_values: np.ndarray, eps: float) -> int:
        rng = self.rng
        self.nb_repeats = 0
        if rng.random() >= eps:
            return int(np.asarray(q_values).argmax())
        if self.max_steps > 1:
            self.nb_repeats = _draw_index(self._cumulative_weights, rng)
        return int(rng.integers(len(q_values)))

    def _set_lengths(self, max_steps: int) -> None:
        self.max_steps = Whole(1, MOST_RANDOM_STEPS)("max_steps", max_steps)
        lengths = np.arange(1.0, self.max_steps + 1)
        self._cumulative_weights = np.cumsum(lengths**-2)


class BoltzmannQPolicy(Policy):
    """Draws each action with a probability in proportion to exp(Q / tau).

    Args:
        tau: the temperature. A higher one makes the choice more random.
        clip: the bounds of the exponent, after the largest exponent is subtracted.
    """

    def __init__(self, tau: float = 1.0, clip: tuple[float, float] = (-500.0, 500.0)) -> None:
        self.tau = Real(0, above=True)("tau", tau)
        self.clip = (float(clip[0]), float(clip[1]))

    def select_action(self, q_values: np.ndarray) -> int:
        scaled = np.asarray(q_values, np.float64) / self.tau
        weights = np.exp(np.clip(scaled - scaled.max(), *self.clip))
        return _draw_index(np.cumsum(weights), self.rng)


class MaxBoltzmannQPolicy(BoltzmannQPolicy):
    """Usually the best action, and sometimes the choice of `BoltzmannQPolicy`.

    Args:
        eps: the probability of Boltzmann's choice.
        tau: its temperature.
        clip: the bounds of its exponent.
    """

    def __init__(
        self, eps: float = 0.1, tau: float = 1.0, clip: tuple[float, float] = (-500.0, 500.0)
    ) -> None:
        super().__init__(tau, clip)
        self.eps = Real(0, 1)("eps", eps)

    def select_action(self, q_values: np.ndarray) -> int:
        if self.rng.random() < self.eps:
            return super().select_action(q_values)
        return int(np.argmax(q_values))


class _CountingPolicy(Policy):
    """It counts how often it has chosen each action, in all states together."""

    def __init__(self, action_counts: Sequence[float] | None, first_count: float) -> None:
        self.action_counts = None if action_counts is None else np.array(action_counts, float)
        self._first_count = first_count

    def _set_agent(self, agent: object) -> None:
        if getattr(agent, "action_branches", None):
            raise ValueError(f"{type(self).__name__} cannot tell branches apart. Choose another.")
        super()._set_agent(agent)

    def select_action(self, q_values: np.ndarray) -> int:
        if self.action_counts is None:
            nb_actions = getattr(self.agent, "nb_actions", len(q_values))
            self.action_counts = np.full(nb_actions, self._first_count)
        if len(q_values) != len(self.action_counts):
            raise ValueError(f"{type(self).__name__} counts each action, so it cannot take a mask.")
        action = int(np.argmax(q_values + self._bonuses(self.action_counts)))
        self.action_counts[action] += 1
        return action

    def _bonuses(self, counts: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class UCBQPolicy(_CountingPolicy):
    """UCB1 (Auer et al., 2002): the highest Q + c * sqrt(ln(all counts) / the action's count).

    The Rainbow article's author hoped to try it. docs/exploration.md shows how it does.

    Args:
        c: the weight of the bonus, in the units of the Q-values.
        action_counts: how often each action was chosen, at the start. By default never.

    Example:
        agent = RainbowAgent.for_env(env, policy=UCBQPolicy(c=2.0))
    """

    def __init__(self, c: float = 1.0, action_counts: Sequence[float] | None = None) -> None:
        super().__init__(action_counts, first_count=0.0)
        self.c = Real(0, above=True)("c", c)

    def _bonuses(self, counts: np.ndarray) -> np.ndarray:
        if not counts.all():  # each action is tried once first
            return np.where(counts == 0, np.inf, 0.0)
        return self.c * np.sqrt(np.log(counts.sum()) / counts)


class BoltzmannGumbelQPolicy(_CountingPolicy):
    """Adds Gumbel noise to each Q-value, and takes the best (Cesa-Bianchi et al., 2017).

    Args:
        C: an action's noise is scaled by C / sqrt(the number of times that it was chosen).
        action_counts: those numbers at the start. By default each is 1.
    """

    def __init__(self, C: float = 1.0, action_counts: Sequence[float] | None = None) -> None:
        super().__init__(action_counts, first_count=1.0)
        self.C = Real(0, above=True)("C", C)

    def _bonuses(self, counts: np.ndarray) -> np.ndarray:
        return self.rng.gumbel(size=len(counts)) * self.C / np.sqrt(counts)


class SoftmaxPolicy(Policy):
    """Draws by the given `probs`, as in keras-rl, or else by the softmax of the Q-values."""

    def select_action(  # type: ignore[override]
        self,
        nb_actions: int | None = None,
        probs: np.ndarray | None = None,
        q_values: np.ndarray | None = None,
    ) -> int:
        """Returns the index of the action drawn.

        Args:
            nb_actions: unused. keras-rl's signature has it.
            probs: a probability for each action.
            q_values: a Q-value for each action, used if there are no `probs`.
        """
        if probs is None:
            logits = np.asarray(q_values, float)
            weights = np.exp(logits - logits.max())
            probs = weights / weights.sum()
        return int(self.rng.choice(len(probs), p=probs))


class LinearAnnealedPolicy(Policy):
    """Moves an attribute of another policy along a straight line as training goes on.

    Args:
        inner_policy: the policy that picks the actions.
        attr: the name of its attribute, such as "eps".
        value_max: the value at step 0.
        value_min: the value from `nb_steps` on.
        value_test: the value while the agent is not training.
        nb_steps: the number of steps that the change takes.

    Example:
        policy = LinearAnnealedPolicy(EpsGreedyQPolicy(), "eps", 1.0, 0.1, 0.05, 10_000)
    """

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

    def _set_agent(self, agent: object) -> None:
        super()._set_agent(agent)
        attach(self.inner_policy, agent)

    def value_at(self, step: int) -> float:
        """The attribute's value while training.

        Args:
            step: the number of training steps so far.
        """
        if step >= self.nb_steps:
            return self.value_min
        return self.value_max + (self.value_min - self.value_max) * step / self.nb_steps

    def get_current_value(self) -> float:
        """The attribute's value for the agent's next action."""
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


def attach(policy: object, agent: object) -> None:
    """Checks that this is a policy, and tells it of its agent if it has keras-rl's hook."""
    if not callable(getattr(policy, "select_action", None)) or isinstance(policy, type):
        raise TypeError(f"A policy is an object with select_action(q_values); got {policy!r}.")
    if hasattr(policy, "_set_agent"):
        policy._set_agent(agent)


def _draw_index(cumulative_weights: np.ndarray, rng: np.random.Generator) -> int:
    """Draws an index with a probability in proportion to its weight."""
    return int(cumulative_weights.searchsorted(rng.random() * cumulative_weights[-1]))
