"""The range of returns that a network's outputs stand for, kept among its weights."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

UNSET = np.array([0, 1e-6], np.float32)  # so narrow that what is learned in it hides no reward
_UNITS = 10  # of plain outputs, across the range
_KNEE = 4  # typical returns; the atoms lie evenly up to about here, and by the logarithm beyond


@register
class ReturnRange(keras.layers.Layer):
    """Turns outputs into the env's units: C51's logits into their mean, others by a factor.

    If it `bends`, one huge reward widens it without coarsening it where most returns lie.
    """

    def __init__(self, of_logits: bool, bends: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.of_logits, self.bends = of_logits, bends
        self.ends = self._weight("ends", UNSET)

    def build(self, input_shape: tuple[int, ...]) -> None:
        if self.bends:  # the size of a typical reward and of a typical return, and the atoms
            first = np.linspace(UNSET[0], UNSET[1], input_shape[-1] if self.of_logits else 2)
            self.typical = self._weight("typical", UNSET[[1, 1]])
            # Stored, because XLA would work out their sinh again for every row of a batch.
            self.places = self._weight("places", first)

    def move(self, ends: np.ndarray, typical: np.ndarray) -> None:
        self.ends.assign(ends)
        if self.bends:
            knee = _KNEE * float(typical[1])
            low, high = np.arcsinh(np.asarray(ends, float) / knee)
            self.places.assign(knee * np.sinh(np.linspace(low, high, self.places.shape[0])))
            self.typical.assign(typical)

    def atoms(self, count: int) -> Tensor:
        if self.bends:
            return ops.convert_to_tensor(self.places)
        return self.ends[0] + (self.ends[1] - self.ends[0]) * ops.linspace(0.0, 1.0, count)

    def unit(self) -> Tensor:
        tenth = (self.ends[1] - self.ends[0]) / _UNITS
        return ops.minimum(tenth, self.typical[1]) if self.bends else tenth

    def call(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return ops.sum(ops.softmax(outputs) * self.atoms(outputs.shape[-1]), axis=-1)
        return outputs * self.unit()

    def in_plain_layers(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return plain_mean(outputs, np.array(self.atoms(outputs.shape[-1])))
        return keras.layers.Rescaling(float(self.unit()))(outputs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"of_logits": self.of_logits, "bends": self.bends}

    def _weight(self, name: str, values: np.ndarray) -> Any:
        start = keras.initializers.Constant(values.tolist())
        return self.add_weight(values.shape, start, trainable=False, name=name)


def plain_mean(logits: Tensor, atoms: np.ndarray) -> Tensor:
    """The mean over the atoms, in Keras's own layers."""
    mean = keras.layers.Dense(1, use_bias=False)
    q_values = ops.squeeze(mean(ops.softmax(logits)), -1)
    mean.set_weights([atoms[:, None]])
    return q_values
