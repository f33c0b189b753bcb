"""The scaling of observations that agents stored by version 0.2 have: robust_scaling=False."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

_LIMIT = 5.0  # standard deviations; bounds the shock when a constant feature begins to move
_ROUNDING = 4e-6  # of the mean: a smaller deviation is float32's own noise


@register
class RunningNormalization(keras.layers.Layer):
    """Standardises along the last axis, by all the batches that it has seen while training."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        def weight(name: str, shape: tuple[int, ...], initializer: str) -> Any:
            return self.add_weight(shape, initializer, trainable=False, autocast=False, name=name)

        self.mean = weight("mean", input_shape[-1:], "zeros")
        self.variance = weight("variance", input_shape[-1:], "ones")
        self.nb_batches = weight("nb_batches", (), "zeros")

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if training:
            self._take_in(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return ops.clip((inputs - self.mean) / self._deviation(), -_LIMIT, _LIMIT)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        centred = keras.layers.Rescaling(1.0, (-self.mean.numpy()).tolist())(inputs)
        scaled = keras.layers.Rescaling((1 / np.array(self._deviation())).tolist())(centred)
        return ops.clip(scaled, -_LIMIT, _LIMIT)

    def _deviation(self) -> Tensor:
        return ops.maximum(ops.sqrt(self.variance), _ROUNDING * ops.abs(self.mean) + 1e-12)

    def _take_in(self, rows: Tensor) -> None:
        # Summing differences from one row keeps the precision of a feature with a large offset.
        mean = rows[0] + ops.mean(rows - rows[0], axis=0)
        variance = ops.mean(ops.square(rows - mean), axis=0)
        share, shift = 1 / (self.nb_batches + 1), mean - self.mean
        self.variance.assign((1 - share) * (self.variance + share * shift**2) + share * variance)
        self.mean.assign(self.mean + share * shift)
        self.nb_batches.assign(self.nb_batches + 1)
