"""The range of returns that a network's outputs stand for, kept among its weights."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

UNSET = np.array([0, 1e-6], np.float32)  # so narrow that what is learned in it hides no reward
_UNITS = 10  # of plain outputs, across the range


@register
class ReturnRange(keras.layers.Layer):
    """Turns outputs into the env's units: C51's logits into their mean, others by a factor."""

    def __init__(self, of_logits: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.of_logits = of_logits
        self.ends = self.add_weight((2,), "zeros", trainable=False, name="ends")
        self.ends.assign(UNSET)

    def atoms(self, count: int) -> Tensor:
        return self.ends[0] + (self.ends[1] - self.ends[0]) * ops.linspace(0.0, 1.0, count)

    def unit(self) -> Tensor:
        return (self.ends[1] - self.ends[0]) / _UNITS

    def call(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return ops.sum(ops.softmax(outputs) * self.atoms(outputs.shape[-1]), axis=-1)
        return outputs * self.unit()

    def in_plain_layers(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return plain_mean(outputs, *self.ends.numpy())
        return keras.layers.Rescaling(float(self.unit()))(outputs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"of_logits": self.of_logits}


def plain_mean(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    """The mean over evenly spaced atoms, in Keras's own layers."""
    mean = keras.layers.Dense(1, use_bias=False)
    q_values = ops.squeeze(mean(ops.softmax(logits)), -1)
    mean.set_weights([np.linspace(v_min, v_max, logits.shape[-1])[:, None]])
    return q_values
