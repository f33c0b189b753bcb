"""Observations in any units: each feature is measured from its middle, in its usual deviations."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register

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

        shape = [1 if i in self.shared_axes else n for i, n in enumerate(input_shape[2:])]
        self.middle = weight("middle", shape, "zeros")
        self.deviation = weight("deviation", shape, "ones")
        self.nb_moved = weight("nb_moved", shape, "zeros")  # values seen away from the middle
        self.nb_samples = weight("nb_samples", (), "zeros")

    def call(self, inputs: Tensor) -> Tensor:
        return _squashed((inputs - self.middle) / self.deviation)

    def adapt(self, windows: np.ndarray) -> None:
        """Takes in a sample. Its newest frames are never an episode's padding."""
        axes = [axis + 1 for axis in self.shared_axes]
        rows = np.moveaxis(windows[:, -1], axes, range(len(axes))).reshape(-1, *self.middle.shape)
        middle, deviation, nb_moved = _measured(rows[:: 1 + len(rows) // _MOST_ROWS].astype(float))
        old_middle, old_deviation, earlier, nb_samples = self.get_weights()
        middle = old_middle + (middle - old_middle) / (nb_samples + 1)
        # A geometric mean, which one wild sample cannot carry off.
        share = nb_moved / np.maximum(earlier + nb_moved, 1)
        deviation = old_deviation ** (1 - share) * deviation**share
        deviation = np.maximum(deviation, _ROUNDING * np.abs(middle))
        self.set_weights([middle, deviation, earlier + nb_moved, nb_samples + 1])

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        return _squashed((inputs - self.middle.numpy()) / self.deviation.numpy())

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shared_axes": self.shared_axes}


def _measured(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The median, the deviation of the values that differ from it, and their count.

    Leaving out the others keeps a feature that is nearly always 0 on the scale of its rare values.
    """
    middle = np.median(rows, axis=0)
    distances = np.sort(np.abs(rows - middle), axis=0)
    nb_moved = np.count_nonzero(distances, axis=0)
    quartile = np.take_along_axis(distances, -1 - np.asarray(nb_moved)[None] // 4, axis=0)
    squares = np.square(np.minimum(distances, _OUTLIER * quartile)).sum(axis=0)
    return middle, np.sqrt(squares / np.maximum(nb_moved, 1)), nb_moved


def _squashed(x: Tensor) -> Tensor:
    """Unlike clipping, it keeps any two values apart."""
    size = ops.minimum(ops.abs(x), 1e30)
    return ops.sign(x) * (ops.minimum(size, _STRAIGHT) + ops.log1p(ops.relu(size - _STRAIGHT)))
