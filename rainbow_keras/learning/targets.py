"""What an update aims at: a function each for DQN, Double DQN and Munchausen targets."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import keras
from keras import ops

from rainbow_keras.learning.heads import Head, Targets
from rainbow_keras.networks import Tensor
from rainbow_keras.settings.groups import LearningSettings
from rainbow_keras.transition import Transition


class Network(NamedTuple):
    run: Callable[..., Tensor]  # from states to the head's outputs
    head: Head
    model: keras.Model

    def q_values(self, states: Tensor) -> Tensor:
        return self.head.q_values(self.run(states))


TargetRule = Callable[[Network, Network, Transition], Targets]


def dqn(online: Network, target: Network, batch: Transition) -> Targets:
    """Mnih et al., 2015: the target network both picks the best next action and values it."""
    later = target.run(batch.next_state)
    best = target.head.choices.best(_legal(target.head.q_values(later), batch.next_illegal_actions))
    return target.head.bootstrap(batch.reward, batch.discount, later, best)


def double_dqn(online: Network, target: Network, batch: Transition) -> Targets:
    """Van Hasselt et al., 2016: the online network picks, so an overrated action gains nothing."""
    later = target.run(batch.next_state)
    best = online.head.choices.best(
        _legal(online.q_values(batch.next_state), batch.next_illegal_actions)
    )
    return target.head.bootstrap(batch.reward, batch.discount, later, best)


def munchausen(
    online: Network, target: Network, batch: Transition, settings: LearningSettings
) -> Targets:
    """Vieillard et al., 2020: the policy is a softmax, and its log joins the reward."""
    alpha, unit = settings.munchausen_alpha, target.head.typical_reward()
    temperature, choices = settings.munchausen_temperature * unit, target.head.choices
    later = target.run(batch.next_state)
    next_q = target.head.q_values(later)
    if settings.enable_double_dqn:
        next_q = online.q_values(batch.next_state)
    next_log_policy = choices.log_policy(_legal(next_q / temperature, batch.next_illegal_actions))
    next_policy = ops.exp(next_log_policy)
    entropy = -temperature * ops.sum(next_policy * next_log_policy, axis=1)

    q_values = target.q_values(batch.state)
    log_policy = choices.log_policy(_legal(q_values / temperature, batch.illegal_actions))
    bonus = alpha * ops.clip(temperature * choices.log_chance(log_policy, batch.action), -unit, 0)
    rewards = batch.reward + (batch.discount * entropy + bonus)
    return target.head.bootstrap(rewards, batch.discount, later, next_policy)


def target_rule(settings: LearningSettings) -> TargetRule:
    if settings.enable_munchausen:
        return functools.partial(munchausen, settings=settings)
    return double_dqn if settings.enable_double_dqn else dqn


def _legal(values: Tensor, forbidden: Tensor) -> Tensor:
    """A forbidden action loses to every other, but stays finite, so that 0 times it is 0."""
    return values if forbidden is None else ops.where(forbidden, -1e30, values)
