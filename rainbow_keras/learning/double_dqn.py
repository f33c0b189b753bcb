"""The targets of an update, and Double DQN (van Hasselt et al., 2016).

DQN lets the target network both pick the best next action and value it, so an action that it
happens to overrate gets picked. Double DQN lets the online network pick.
"""

from collections.abc import Callable

from keras import ops

from rainbow_keras.learning.heads.scalar import Head, select
from rainbow_keras.learning.munchausen import munchausen_bonus, soft_policy
from rainbow_keras.learning.packing import Transitions
from rainbow_keras.networks import Tensor

Network = Callable[[list[Tensor]], Tensor]  # from states to the head's outputs


def targets(head: Head, online: Network, target: Network, batch: Transitions) -> tuple[Tensor, ...]:
    """The targets as Q-values, and in the head's own form."""
    config, rewards, discounts = head.config, batch.rewards, batch.discounts
    later = target(batch.next_states)
    next_q = head.q_values(later)
    judge = head.q_values(online(batch.next_states)) if config.enable_double_dqn else next_q
    if config.enable_munchausen:
        alpha, temperature = config.munchausen_alpha, config.munchausen_temperature
        choice, entropy_bonus = soft_policy(judge, batch.forbidden, temperature)
        bonus = munchausen_bonus(
            head.q_values(target(batch.states)), batch.actions, alpha, temperature
        )
        rewards += discounts * entropy_bonus + bonus
    else:
        choice = ops.argmax(ops.where(batch.forbidden, float("-inf"), judge), axis=1)
    q_values = rewards + discounts * select(next_q, choice)
    return q_values, head.targets(rewards, discounts, later, choice)
