"""Recurrent layers so simple that a whole sequence takes log2(T) rounds, in place of T steps.

They only hold on to their inputs. The layers around them decide what goes in, and what it means.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register


class Recurrence(keras.layers.Layer):
    """Takes [inputs, state] of one shape, and gives the next state."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})

    def factors(self, nb_steps: int) -> list[Tensor]:
        """What that many steps do to a state."""
        raise NotImplementedError

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: list[Tensor]) -> Tensor:
        return self.merge(*inputs, *self.factors(1))

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Every state of a sequence: [B, T, units] to the same.

        After the round of a given `reach`, each state holds its latest 2 * reach inputs.
        """
        states, reach = ops.concatenate([state[:, None], ops.cast(inputs, "float32")], axis=1), 1
        while reach < states.shape[1]:
            older = ops.pad(states[:, :-reach], [(0, 0), (reach, 0), (0, 0)])
            states, reach = self.merge(states, older, *self.factors(reach)), 2 * reach
        return states[:, 1:]

    def in_plain_layers(self, inputs: list[Tensor]) -> Tensor:
        return self.merge(*inputs, *map(np.array, self.factors(1)))

    def compute_output_shape(self, shapes: Any) -> Any:
        return shapes[1]

    def _log_weight(self, name: str, values: np.ndarray) -> Any:
        start = keras.initializers.Constant(np.log(values).tolist())
        return self.add_weight(values.shape, start, name=name)


@register
class LinearRecurrence(Recurrence):
    """Orvieto et al., 2023: state = factor * state + input, in complex numbers.

    Each fades and turns at its own pace, so together they tell what came when, and how often.
    A state holds all the real parts, and then the imaginary ones.
    """

    def build(self, shapes: Any) -> None:
        count = shapes[1][-1] // 2
        rates = 1 / np.geomspace(1, 200, count)  # a unit fades to 1/e in 1 / rate steps
        self.log_rate = self._log_weight("log_rate", rates)
        self.log_angle = self._log_weight("log_angle", rates * np.resize([0.1, 1, 2, 4], count))

    def factors(self, nb_steps: int) -> list[Tensor]:
        size = ops.exp(-nb_steps * ops.exp(self.log_rate))
        angle = nb_steps * ops.exp(self.log_angle)
        return [size * ops.cos(angle), size * ops.sin(angle)]

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        (x, y), (real, imaginary) = ops.split(older, 2, axis=-1), factors
        return newer + ops.concatenate([x * real - y * imaginary, x * imaginary + y * real], -1)


@register
class Peaks(Recurrence):
    """state = max(factor * state, input), for inputs of 0 or more.

    In a sum, a cue that was seen once drowns among all the other steps. Here it keeps its size.
    """

    def build(self, shapes: Any) -> None:
        self.log_rate = self._log_weight("log_rate", 1 / np.geomspace(10, 10_000, shapes[1][-1]))

    def factors(self, nb_steps: int) -> list[Tensor]:
        return [ops.exp(-nb_steps * ops.exp(self.log_rate))]

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        return ops.maximum(newer, older * factors[0])
