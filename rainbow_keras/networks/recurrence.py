"""Recurrent layers so simple that a sequence of T steps takes log2(T) rounds of a parallel scan.

They only accumulate their inputs. The dense layers before them learn what goes in, and those after
them learn what the state means.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

Shapes = Sequence[tuple[int, ...]]  # of the inputs, and of the state


class Recurrence(keras.layers.Layer):
    """The base class. It takes [inputs, state], both (batch, units), and gives the next state."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs["dtype"] = "float32"  # also under mixed precision, as rounding errors would add up
        super().__init__(**kwargs)

    def factors(self, nb_steps: int) -> list[Tensor]:
        """What a state is multiplied by in the course of that many steps."""
        raise NotImplementedError

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        """Multiplies an older state by the factors, and combines it with what came since."""
        raise NotImplementedError

    def call(self, inputs: list[Tensor]) -> Tensor:
        new_inputs, state = inputs
        return self.merge(new_inputs, state, *self.factors(1))

    def unroll(self, inputs: Tensor, state: Tensor) -> Tensor:
        """The state after each step of sequences, from inputs of (batch, time, units)."""
        # The first state acts like one more input, before the first step.
        states = ops.concatenate([state[:, None], ops.cast(inputs, "float32")], axis=1)
        # Each entry of `states` holds the inputs of its latest `span` steps. Merging it with the
        # entry that is `span` steps older doubles that span.
        span = 1
        while span < states.shape[1]:
            older = ops.pad(states[:, :-span], [(0, 0), (span, 0), (0, 0)])
            states = self.merge(states, older, *self.factors(span))
            span *= 2
        return states[:, 1:]

    def in_plain_layers(self, inputs: list[Tensor]) -> Tensor:
        """The same result from Keras's own operations, for an export."""
        new_inputs, state = inputs
        constants = [np.array(factor) for factor in self.factors(1)]
        return self.merge(new_inputs, state, *constants)

    def compute_output_shape(self, shapes: Shapes) -> tuple[int, ...]:
        return shapes[1]

    def _log_weight(self, name: str, initial_values: np.ndarray) -> keras.Variable:
        """A weight that holds logarithms, so that learning keeps the values themselves positive."""
        initializer = keras.initializers.Constant(np.log(initial_values).tolist())
        return self.add_weight(initial_values.shape, initializer, name=name)


@register
class LinearRecurrence(Recurrence):
    """state = factor * state + input, in complex numbers (Orvieto et al., 2023).

    Each number decays and rotates at its own rate, so together they tell what came when, and how
    often. A state holds all the real parts, and then the imaginary ones.
    """

    def build(self, shapes: Shapes) -> None:
        nb_numbers = shapes[1][-1] // 2
        rates = 1 / np.geomspace(1, 200, nb_numbers)  # a number decays to 1/e in 1 / rate steps
        angles = rates * np.resize([0.1, 1, 2, 4], nb_numbers)  # radians per step
        self.log_rate = self._log_weight("log_rate", rates)
        self.log_angle = self._log_weight("log_angle", angles)

    def factors(self, nb_steps: int) -> list[Tensor]:
        magnitude = ops.exp(-nb_steps * ops.exp(self.log_rate))
        angle = nb_steps * ops.exp(self.log_angle)
        return [magnitude * ops.cos(angle), magnitude * ops.sin(angle)]

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        factor_real, factor_imaginary = factors
        older_real, older_imaginary = ops.split(older, 2, axis=-1)
        product_real = older_real * factor_real - older_imaginary * factor_imaginary
        product_imaginary = older_real * factor_imaginary + older_imaginary * factor_real
        return newer + ops.concatenate([product_real, product_imaginary], axis=-1)


@register
class Peaks(Recurrence):
    """state = max(factor * state, input), for inputs of 0 or more.

    In a sum, a cue that was seen once is small beside all the other steps. Here it keeps its size.
    """

    def build(self, shapes: Shapes) -> None:
        rates = 1 / np.geomspace(10, 10_000, shapes[1][-1])
        self.log_rate = self._log_weight("log_rate", rates)

    def factors(self, nb_steps: int) -> list[Tensor]:
        return [ops.exp(-nb_steps * ops.exp(self.log_rate))]

    def merge(self, newer: Tensor, older: Tensor, *factors: Tensor) -> Tensor:
        (decay,) = factors
        return ops.maximum(newer, older * decay)
