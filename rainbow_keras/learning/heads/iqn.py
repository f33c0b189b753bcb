"""IQN (Dabney et al., 2018): the network takes any fraction, and gives that quantile.

Each update draws new fractions. Acting and testing use evenly spaced ones, so they have no noise.
"""

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.learning.heads.quantiles import QuantileHead, midpoints, quantile_huber
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.noisy import forced_noise
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.type_aliases import Json

_NB_COSINES = 64
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@register
class Fractions(keras.layers.Layer):
    """[B, nb_draws] numbers between 0 and 1, for inputs of [B, features]."""

    def __init__(self, nb_draws: int, **kwargs: object) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.nb_draws = nb_draws

    def call(self, features: Tensor) -> Tensor:
        mode, normal = forced_noise(self)
        if mode != "shared" or normal is None:
            return self.in_plain_layers(features)
        uniform = (1 + ops.erf(normal / 2**0.5)) / 2
        # There is one row of draws. Each sample shifts it by another amount, modulo 1, and so gets
        # fractions of its own that are still uniform.
        shifts = _GOLDEN_RATIO * ops.arange(features.shape[0], dtype="float32")
        return ops.mod(uniform + shifts[:, None], 1.0)

    def in_plain_layers(self, features: Tensor) -> Tensor:
        return ops.zeros_like(features[:, :1], "float32") + midpoints(self.nb_draws)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[0], self.nb_draws

    def get_config(self) -> Json:
        return super().get_config() | {"nb_draws": self.nb_draws}


class ImplicitQuantileHead(QuantileHead):
    """The outputs are [B, A, 2Z]: each action's quantiles, and then the fractions they are at."""

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        fractions = Fractions(self.settings.nb_quantiles, name="fractions")(features)
        cosines = ops.cos(fractions[:, :, None] * np.pi * np.arange(_NB_COSINES, dtype="float32"))
        embedded = make.dense(cosines, features.shape[-1], "fraction_embedding", activation="relu")
        quantiles, q_values = super().build(features[:, None] * embedded, make)
        per_action = ops.repeat(fractions[:, None], quantiles.shape[1], axis=1)
        return ops.concatenate([ops.cast(quantiles, "float32"), per_action], axis=-1), q_values

    def distributions(self, outputs: Tensor) -> Tensor:
        return outputs[..., : self.settings.nb_quantiles]

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        quantiles, fractions = ops.split(prediction, 2, axis=-1)
        returns = self.scale.normalize(targets.returns)
        quantiles = self.scale.normalize(quantiles)
        losses = quantile_huber(returns, quantiles, self.settings.delta_clip, fractions)
        return losses, losses

    def _output(self, hidden: Tensor, width: int, name: str, make: Layers) -> Tensor:
        """The streams work on each fraction apart: [B, Z, units] to [B, width, Z]."""
        return layers.Permute((2, 1))(self._last_layer(hidden, width, name, make))
