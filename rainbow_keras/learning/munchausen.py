"""Munchausen targets (Vieillard et al., 2020): a soft policy, whose log joins the reward."""

from keras import ops

from rainbow_keras.learning.heads.scalar import select
from rainbow_keras.networks import Tensor


def soft_policy(q_values: Tensor, forbidden: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """softmax(Q / temperature) over legal actions, [B, A], and temperature * entropy, [B]."""
    log_policy = ops.log_softmax(ops.where(forbidden, -1e30, q_values / temperature))
    policy = ops.exp(log_policy)
    return policy, -temperature * ops.sum(policy * log_policy, axis=1)


def munchausen_bonus(q_values: Tensor, actions: Tensor, alpha: float, temperature: float) -> Tensor:
    """alpha * temperature * log policy(action), stopping at -1 as in the paper: [B, A] to [B]."""
    scaled_log = temperature * select(ops.log_softmax(q_values / temperature), actions)
    return alpha * ops.clip(scaled_log, -1, 0)
