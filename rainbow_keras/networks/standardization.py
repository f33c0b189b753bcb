"""Observations in any units: each feature is measured from its middle, in its usual deviations."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, assign, register

_STRAIGHT = 5.0  # deviations; beyond them, a value grows only by its logarithm
_OUTLIER = 30  # times the upper quartile of the distances from the middle
_ROUNDING = 4e-6  # of the middle: a smaller deviation is float32's own noise
_MOST_ROWS = 16_384


@register
class Standardization(keras.layers.Layer):
    """Takes windows. A feature is an entry of a frame, or with `shared_axes`, a channel of it."""

    def __init__(self, shared_axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.shared_axes = tuple(shared_axes)

    def build(self, input_shape: tuple[int, ...]) -> None:
        def weight(name: str, shape: Sequence[int], initializer: str) -> Any:
            return self.add_weight(shape, initializer, trainable=False, name=name)

        frame = input_shape[2:]
        self.middle = weight("middle", self.middle_shape(frame), "zeros")
        shape = Standardization.middle_shape(self, frame)
        self.deviation = weight("deviation", shape, "ones")
        self.nb_moved = weight("nb_moved", shape, "zeros")  # values seen away from the middle
        self.nb_samples = weight("nb_samples", (), "zeros")

    def middle_shape(self, frame: tuple[int, ...]) -> list[int]:
        return [1 if axis in self.shared_axes else size for axis, size in enumerate(frame)]

    def call(self, inputs: Tensor) -> Tensor:
        return self.scaled(inputs, self.middle, self.deviation)

    def scaled(self, inputs: Tensor, middle: Tensor, deviation: Tensor) -> Tensor:
        return squashed((inputs - middle) / deviation)

    def adapt(self, windows: np.ndarray) -> None:
        """Takes in a sample. Its newest frames are never an episode's padding."""
        middle, deviation, nb_moved = self.measure(windows[:, -1])
        old_middle, old_deviation, earlier, nb_samples = self.get_weights()
        middle = old_middle + (middle - old_middle) / (nb_samples + 1)
        # A geometric mean, which one wild sample cannot carry off.
        share = nb_moved / np.maximum(earlier + nb_moved, 1)
        deviation = old_deviation ** (1 - share) * deviation**share
        size = np.abs(middle).max(self.shared_axes, keepdims=True)
        deviation = np.maximum(deviation, _ROUNDING * size)
        values = middle, deviation, earlier + nb_moved, nb_samples + 1
        for weight, value in zip(self.weights, values, strict=True):
            assign(weight, value)

    def measure(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return measured(self.as_rows(frames))

    def as_rows(self, frames: np.ndarray) -> np.ndarray:
        """Each row has one value of every feature."""
        axes = [axis + 1 for axis in self.shared_axes]
        return np.moveaxis(frames, axes, range(len(axes))).reshape(-1, *self.deviation.shape)

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        return self.scaled(inputs, self.middle.numpy(), self.deviation.numpy())

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shared_axes": self.shared_axes}


def measured(rows: np.ndarray, middle: Any = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The median, the deviation of the values that differ from it, and their count.

    Leaving out the others keeps a feature that is nearly always 0 on the scale of its rare values.
    """
    rows = rows[:: 1 + len(rows) // _MOST_ROWS].astype(float)
    middle = np.median(rows, axis=0) if middle is None else middle
    distances = np.sort(np.abs(rows - middle), axis=0)
    nb_moved = np.count_nonzero(distances, axis=0)
    quartile = np.take_along_axis(distances, -1 - np.asarray(nb_moved)[None] // 4, axis=0)
    squares = np.square(np.minimum(distances, _OUTLIER * quartile)).sum(axis=0)
    return middle, np.sqrt(squares / np.maximum(nb_moved, 1)), nb_moved


def squashed(x: Tensor) -> Tensor:
    """Unlike clipping, it keeps any two values apart."""
    size = ops.minimum(ops.abs(x), 1e30)
    return ops.sign(x) * (ops.minimum(size, _STRAIGHT) + ops.log1p(ops.relu(size - _STRAIGHT)))
