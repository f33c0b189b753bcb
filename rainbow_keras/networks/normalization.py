"""The scaling of observations that agents stored by version 0.2 have: robust_scaling=False."""

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

_LIMIT = 5.0  # standard deviations; without it, a constant feature that changes would be huge
_ROUNDING = 4e-6  # times the mean; a smaller deviation is only float32's rounding


@register
class RunningNormalization(keras.layers.Layer):
    """Standardises along the last axis, by all the batches that it has seen while training."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        def statistic(name: str, shape: tuple[int, ...], initializer: str) -> keras.Variable:
            return self.add_weight(shape, initializer, trainable=False, autocast=False, name=name)

        self.mean = statistic("mean", input_shape[-1:], "zeros")
        self.variance = statistic("variance", input_shape[-1:], "ones")
        self.nb_batches = statistic("nb_batches", (), "zeros")

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if training:
            self._update_statistics(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return ops.clip((inputs - self.mean) / self._deviation(), -_LIMIT, _LIMIT)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        """The same result from Keras's own layers, for an export."""
        centred = keras.layers.Rescaling(1.0, (-self.mean.numpy()).tolist())(inputs)
        scaled = keras.layers.Rescaling((1 / np.array(self._deviation())).tolist())(centred)
        return ops.clip(scaled, -_LIMIT, _LIMIT)

    def _deviation(self) -> Tensor:
        return ops.maximum(ops.sqrt(self.variance), _ROUNDING * ops.abs(self.mean) + 1e-12)

    def _update_statistics(self, rows: Tensor) -> None:
        """Merges a batch's mean and variance into the running ones. Each batch counts equally."""
        # Summing differences from one row keeps the precision of a feature with a large offset.
        batch_mean = rows[0] + ops.mean(rows - rows[0], axis=0)
        batch_variance = ops.mean(ops.square(rows - batch_mean), axis=0)
        share = 1 / (self.nb_batches + 1)
        shift = batch_mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * batch_variance
        self.variance.assign(variance)
        self.mean.assign(self.mean + share * shift)
        self.nb_batches.assign(self.nb_batches + 1)
