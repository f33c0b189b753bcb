"""QR-DQN (Dabney et al., 2018): a return's distribution as quantiles, which need no support."""

import numpy as np
from keras import layers, ops

from rainbow_keras.learning.heads.action_values import select
from rainbow_keras.learning.heads.scalar import Head, huber
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.settings.groups import HeadSettings


class QuantileHead(Head):
    """The outputs are [B, A, Z]: the quantiles of each action's return."""

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__(settings)
        self.shape = (settings.nb_quantiles,)

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        outputs, _ = super().build(features, make)
        quantiles = layers.Identity(name="quantiles")(outputs)
        mean = layers.Lambda(quantile_mean, (self.settings.nb_actions,), name="quantile_mean")
        return quantiles, mean(quantiles)

    def q_values(self, outputs: Tensor) -> Tensor:
        return quantile_mean(self.distributions(outputs))

    def returns(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, float]:
        return select(self.distributions(outputs), choice), 1 / self.settings.nb_quantiles

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        returns = self.scale.normalize(targets.returns)
        quantiles = self.scale.normalize(prediction)
        losses = quantile_huber(returns, quantiles, self.settings.delta_clip)
        return losses, losses


@register
def quantile_mean(quantiles: Tensor) -> Tensor:
    """The mean of each action's quantiles: [B, A, Z] to [B, A]."""
    return ops.mean(quantiles, axis=-1)


def midpoints(count: int) -> np.ndarray:
    return (np.arange(count, dtype=np.float32) + 0.5) / count


def quantile_huber(
    targets: Tensor, quantiles: Tensor, delta: float | None, fractions: Tensor | None = None
) -> Tensor:
    """The loss: [B, Z'] samples and [B, Z] estimates to [B].

    Each estimate is the quantile at a fraction, by default (i + 1/2) / Z. Falling short costs that
    fraction, and overshooting costs the rest. With no `delta`, the cost is on the absolute error.
    """
    fractions = midpoints(quantiles.shape[1]) if fractions is None else fractions[:, None]
    errors = targets[:, :, None] - quantiles[:, None, :]
    sizes = ops.abs(errors) if delta is None else huber(errors, delta) / delta
    costs = ops.where(errors < 0, 1 - fractions, fractions) * sizes
    return ops.sum(costs, axis=(1, 2)) / targets.shape[1]
