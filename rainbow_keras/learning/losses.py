"""Targets and losses as pure functions. Every loss returns one value per sample.

B is the batch, A the actions and Z the atoms or quantiles.
"""

from keras import ops

from rainbow_keras.learning.layers import Tensor


def best_actions(q_values: Tensor, forbidden: Tensor) -> Tensor:
    """The best legal action. q_values and forbidden are [B, A]; the result is [B]."""
    return ops.argmax(ops.where(forbidden, float("-inf"), q_values), axis=1)


def select(per_action: Tensor, actions: Tensor) -> Tensor:
    """Each row's entry for its action: [B, A] to [B], or [B, A, Z] to [B, Z].

    `actions` is [B], or else [B, A] probabilities, which give the mean entry.
    """
    chosen = ops.one_hot(actions, per_action.shape[1]) if len(actions.shape) == 1 else actions
    return ops.sum(per_action * (chosen if len(per_action.shape) == 2 else chosen[..., None]), 1)


def q_targets(rewards: Tensor, discounts: Tensor, next_q: Tensor, next_actions: Tensor) -> Tensor:
    """reward + discount * Q_target(next state, next action), as [B].

    DQN (Mnih et al., 2015) takes `next_actions` from the target network, and Double DQN
    (van Hasselt et al., 2016) from the online network.
    """
    return rewards + discounts * select(next_q, next_actions)


def huber(errors: Tensor, delta: float | None) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it."""
    if delta is None:
        return 0.5 * ops.square(errors)
    size = ops.abs(errors)
    return ops.where(size <= delta, 0.5 * ops.square(errors), delta * (size - 0.5 * delta))


def categorical_targets(
    rewards: Tensor, discounts: Tensor, next_probabilities: Tensor, support: Tensor
) -> Tensor:
    """C51's target (Bellemare et al., 2017): [B, Z] probabilities on the evenly spaced support.

    Each atom moves to reward + discount * atom, and a triangular kernel shares its mass between
    the two atoms around that point. Landing exactly on an atom needs no special case.
    """
    moved = ops.clip(rewards[:, None] + discounts[:, None] * support, support[0], support[-1])
    nb_atoms = support.shape[0]
    positions = (moved - support[0]) * ((nb_atoms - 1) / (support[-1] - support[0]))
    distances = ops.abs(positions[:, :, None] - ops.arange(nb_atoms, dtype="float32"))
    return ops.matmul(next_probabilities[:, None], ops.relu(1 - distances))[:, 0]


def kl_divergence(targets: Tensor, logits: Tensor) -> Tensor:
    """KL(targets || softmax(logits)): [B, Z] to [B]."""
    log_targets = ops.log(ops.maximum(targets, 1e-30))
    return ops.sum(targets * (log_targets - ops.log_softmax(logits)), axis=-1)


def quantile_targets(
    rewards: Tensor, discounts: Tensor, next_quantiles: Tensor, next_actions: Tensor
) -> Tensor:
    """reward + discount * each quantile of the next action: [B, A, Z] to [B, Z]."""
    return rewards[:, None] + discounts[:, None] * select(next_quantiles, next_actions)


def quantile_huber(targets: Tensor, quantiles: Tensor, delta: float | None) -> Tensor:
    """QR-DQN's loss (Dabney et al., 2018): [B, Z'] samples and [B, Z] estimates to [B].

    Estimate i is the quantile at (i + 1/2) / Z. Falling short costs that fraction, and overshooting
    costs the rest. With no `delta`, the cost is on the absolute error.
    """
    nb_quantiles = quantiles.shape[1]
    fractions = (ops.arange(nb_quantiles, dtype="float32") + 0.5) / nb_quantiles
    errors = targets[:, :, None] - quantiles[:, None, :]
    sizes = ops.abs(errors) if delta is None else huber(errors, delta) / delta
    costs = ops.where(errors < 0, 1 - fractions, fractions) * sizes
    return ops.sum(costs, axis=(1, 2)) / targets.shape[1]


def soft_policy(q_values: Tensor, forbidden: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """softmax(Q / temperature) over legal actions, [B, A], and temperature * entropy, [B]."""
    log_policy = ops.log_softmax(ops.where(forbidden, -1e30, q_values / temperature))
    policy = ops.exp(log_policy)
    return policy, -temperature * ops.sum(policy * log_policy, axis=1)


def munchausen_bonus(q_values: Tensor, actions: Tensor, alpha: float, temperature: float) -> Tensor:
    """alpha * temperature * log policy(action) (Vieillard et al., 2020): [B, A] to [B].

    As in the paper, the scaled log stops at -1.
    """
    scaled_log = temperature * select(ops.log_softmax(q_values / temperature), actions)
    return alpha * ops.clip(scaled_log, -1, 0)
