"""The range of returns that a network's outputs stand for, kept among its weights."""

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register
from rainbow_keras.type_aliases import Json

UNSET = np.array([0, 1e-6], np.float32)  # so narrow that what is learned in it hides no reward
_UNITS = 10  # of plain outputs, across the range
_KNEE = 4  # typical returns; the atoms lie evenly up to about here, and by the logarithm beyond


@register
class ReturnRange(keras.layers.Layer):
    """Turns outputs into the env's units: C51's logits into their mean, and others by a factor.

    Args:
        of_logits: whether the outputs are C51's.
        is_robust: whether it also keeps the typical size of a reward and of a return. One huge
            reward then widens the range without coarsening it where most returns lie.
    """

    def __init__(self, of_logits: bool, is_robust: bool = False, **kwargs: object) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.of_logits = of_logits
        self.is_robust = is_robust
        self.ends = self._weight("ends", UNSET)

    def build(self, input_shape: tuple[int, ...]) -> None:
        if self.is_robust:
            self.typical = self._weight("typical", np.full(2, UNSET[1]))
            # The atoms are stored, because XLA would work out their sinh for every row of a batch.
            nb_atoms = input_shape[-1] if self.of_logits else 2
            self.places = self._weight("places", np.linspace(UNSET[0], UNSET[1], nb_atoms))

    @property
    def typical_reward(self) -> Tensor:
        return self.typical[0]

    @property
    def typical_return(self) -> Tensor:
        return self.typical[1]

    def move(self, ends: np.ndarray, typical: np.ndarray) -> None:
        """Takes the lowest and highest return, and the typical sizes of a reward and a return."""
        self.ends.assign(ends)
        if self.is_robust:
            knee = _KNEE * float(typical[1])
            low, high = np.arcsinh(np.asarray(ends, float) / knee)
            self.places.assign(knee * np.sinh(np.linspace(low, high, self.places.shape[0])))
            self.typical.assign(typical)

    def atoms(self, count: int) -> Tensor:
        if self.is_robust:
            return ops.convert_to_tensor(self.places)
        return self.ends[0] + (self.ends[1] - self.ends[0]) * ops.linspace(0.0, 1.0, count)

    def unit(self) -> Tensor:
        """The return that a plain output of 1 stands for."""
        tenth = (self.ends[1] - self.ends[0]) / _UNITS
        return ops.minimum(tenth, self.typical_return) if self.is_robust else tenth

    def call(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return ops.sum(ops.softmax(outputs) * self.atoms(outputs.shape[-1]), axis=-1)
        return outputs * self.unit()

    def in_plain_layers(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return plain_mean(outputs, np.array(self.atoms(outputs.shape[-1])))
        return keras.layers.Rescaling(float(self.unit()))(outputs)

    # Saved models know `is_robust` by the key "bends".

    def get_config(self) -> Json:
        return super().get_config() | {"of_logits": self.of_logits, "bends": self.is_robust}

    @classmethod
    def from_config(cls, config: Json) -> "ReturnRange":
        arguments = dict(config)
        return cls(is_robust=arguments.pop("bends", False), **arguments)

    def _weight(self, name: str, values: np.ndarray) -> keras.Variable:
        start = keras.initializers.Constant(values.tolist())
        return self.add_weight(values.shape, start, trainable=False, name=name)


def plain_mean(logits: Tensor, atoms: np.ndarray) -> Tensor:
    """The mean over the atoms, in Keras's own layers."""
    mean = keras.layers.Dense(1, use_bias=False)
    q_values = ops.squeeze(mean(ops.softmax(logits)), -1)
    mean.set_weights([atoms[:, None]])
    return q_values
