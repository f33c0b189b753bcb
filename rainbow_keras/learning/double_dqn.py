"""The targets of an update, and Double DQN (van Hasselt et al., 2016).

DQN lets the target network both pick the best next action and value it, so an action that it
happens to overrate gets picked. Double DQN lets the online network pick.
"""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from rainbow_keras.learning.heads.scalar import Head, select
from rainbow_keras.learning.munchausen import munchausen_bonus, soft_policy
from rainbow_keras.learning.packing import Transitions
from rainbow_keras.networks import Tensor


class Network(NamedTuple):
    run: Callable[[list[Tensor]], Tensor]  # from states to the head's outputs
    head: Head


class Targets(NamedTuple):
    q_values: Tensor  # [B]
    returns: Tensor  # [B, Z]: reward + discount * each possible later return
    probabilities: Tensor  # of those returns
    rewards: Tensor  # with any Munchausen bonus


def targets(online: Network, target: Network, batch: Transitions) -> Targets:
    head, config = target.head, target.head.config
    rewards, discounts = batch.rewards, batch.discounts
    later = target.run(batch.next_states)
    judge = next_q = head.q_values(later)
    if config.enable_double_dqn:
        judge = online.head.q_values(online.run(batch.next_states))
    if config.enable_munchausen:
        alpha, temperature = config.munchausen_alpha, config.munchausen_temperature
        choice, entropy_bonus = soft_policy(judge, batch.forbidden, temperature)
        bonus = munchausen_bonus(
            head.q_values(target.run(batch.states)), batch.actions, alpha, temperature
        )
        rewards += discounts * entropy_bonus + bonus
    else:
        choice = ops.argmax(ops.where(batch.forbidden, float("-inf"), judge), axis=1)
    q_values = rewards + discounts * select(next_q, choice)
    returns, probabilities = head.returns(later, choice)
    returns = rewards[:, None] + discounts[:, None] * returns
    return Targets(q_values, returns, probabilities, rewards)
