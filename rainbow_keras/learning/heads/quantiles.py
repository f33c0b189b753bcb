"""QR-DQN (Dabney et al., 2018): a return's distribution as quantiles, which need no support."""

from keras import layers, ops

from rainbow_keras.config import Config
from rainbow_keras.learning.heads.scalar import Head, Returns, huber, select
from rainbow_keras.networks import Tensor, register


class QuantileHead(Head):
    output_layer = "quantiles"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.size = config.nb_quantiles

    def build(self, outputs: Tensor) -> Tensor:
        mean = layers.Lambda(quantile_mean, outputs.shape[1:2], name="quantile_mean")
        return mean(layers.Identity(name=self.output_layer)(super().build(outputs)))

    def q_values(self, outputs: Tensor) -> Tensor:
        return quantile_mean(outputs)

    def returns(self, outputs: Tensor, choice: Tensor) -> Returns:
        return select(outputs, choice), 1 / self.size

    def targets(self, returns: Tensor, probabilities: Tensor) -> Tensor:
        return returns

    def errors_and_losses(self, taken: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        targets, taken = self._unitless(targets), self._unitless(taken)
        pinball = quantile_huber(targets, taken, self.config.delta_clip)
        return pinball, pinball


@register
def quantile_mean(quantiles: Tensor) -> Tensor:
    """The mean of each action's quantiles: [B, A, Z] to [B, A]."""
    return ops.mean(quantiles, axis=-1)


def quantile_huber(targets: Tensor, quantiles: Tensor, delta: float | None) -> Tensor:
    """The loss: [B, Z'] samples and [B, Z] estimates to [B].

    Estimate i is the quantile at (i + 1/2) / Z. Falling short costs that fraction, and overshooting
    costs the rest. With no `delta`, the cost is on the absolute error.
    """
    nb_quantiles = quantiles.shape[1]
    fractions = (ops.arange(nb_quantiles, dtype="float32") + 0.5) / nb_quantiles
    errors = targets[:, :, None] - quantiles[:, None, :]
    sizes = ops.abs(errors) if delta is None else huber(errors, delta) / delta
    costs = ops.where(errors < 0, 1 - fractions, fractions) * sizes
    return ops.sum(costs, axis=(1, 2)) / targets.shape[1]
