"""What an update aims at: a function each for DQN, Double DQN and Munchausen targets."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads import Head
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.settings.groups import LearningSettings
from rainbow_keras.transition import Transition

_ILLEGAL = -1e30  # it loses to every legal action, but is finite, so that 0 times it is 0


class Network(NamedTuple):
    """A Q-network as the loss sees it."""

    run: Callable[..., Tensor]  # from a batch's `state` or `next_state` to the head's outputs
    head: Head
    regularization: Callable[[], list[Tensor]] = list  # the layers' own losses, of the last run

    def q_values(self, states: Tensor) -> Tensor:
        return self.head.q_values(self.run(states))


TargetRule = Callable[[Network, Network, Transition], Targets]


def dqn(online: Network, target: Network, batch: Transition) -> Targets:
    """Mnih et al., 2015: the target network both picks the best next action and values it."""
    next_outputs = target.run(batch.next_state)
    next_q = target.head.q_values(next_outputs)
    best = target.head.action_values.best(masked(next_q, batch.next_illegal_actions))
    return target.head.bootstrap(batch.reward, batch.discount, next_outputs, best)


def double_dqn(online: Network, target: Network, batch: Transition) -> Targets:
    """Van Hasselt et al., 2016: the online network picks, so an overrated action gains nothing."""
    next_outputs = target.run(batch.next_state)
    next_q = online.q_values(batch.next_state)
    best = online.head.action_values.best(masked(next_q, batch.next_illegal_actions))
    return target.head.bootstrap(batch.reward, batch.discount, next_outputs, best)


def munchausen(
    online: Network, target: Network, batch: Transition, settings: LearningSettings
) -> Targets:
    """Vieillard et al., 2020: the policy is a softmax, and its log joins the reward."""
    action_values = target.head.action_values
    unit = target.head.scale.typical_reward()
    temperature = settings.munchausen_temperature * unit

    next_outputs = target.run(batch.next_state)
    if settings.enable_double_dqn:
        next_q = online.q_values(batch.next_state)
    else:
        next_q = target.head.q_values(next_outputs)
    next_scores = masked(next_q / temperature, batch.next_illegal_actions)
    next_log_policy = action_values.log_policy(next_scores)
    next_policy = ops.exp(next_log_policy)
    entropy = -temperature * ops.sum(next_policy * next_log_policy, axis=1)

    scores = masked(target.q_values(batch.state) / temperature, batch.illegal_actions)
    log_probability = action_values.log_probability(action_values.log_policy(scores), batch.action)
    bonus = settings.munchausen_alpha * ops.clip(temperature * log_probability, -unit, 0)
    rewards = batch.reward + (batch.discount * entropy + bonus)
    return target.head.bootstrap(rewards, batch.discount, next_outputs, next_policy)


def target_rule(settings: LearningSettings) -> TargetRule:
    if settings.enable_munchausen:
        return functools.partial(munchausen, settings=settings)
    return double_dqn if settings.enable_double_dqn else dqn


def masked(values: Tensor, illegal_actions: Tensor | None) -> Tensor:
    """Values for each action, with those of the illegal ones so low that they never win."""
    return values if illegal_actions is None else ops.where(illegal_actions, _ILLEGAL, values)
