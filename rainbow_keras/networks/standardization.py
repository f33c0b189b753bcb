"""Observations in any units: each feature has its median subtracted, and is divided by its scale.

The variables' names are stored in files. `middle` is the median, and a value has "moved" if it
differs from the median.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, assign, register
from rainbow_keras.type_aliases import Json

_LINEAR_RANGE = 5.0  # deviations; beyond them, a value grows only by its logarithm
_OUTLIER_LIMIT = 30  # times the upper quartile of the distances from the median
_ROUNDING = 4e-6  # times the median; a smaller deviation is only float32's rounding
_MOST_ROWS = 16_384  # of a sample; a larger one is thinned out


class Statistics(NamedTuple):
    """What one sample shows of each feature."""

    median: np.ndarray | float
    deviation: np.ndarray  # the root mean square of the moved values' distances from the median
    nb_moved: np.ndarray


@register
class Standardization(keras.layers.Layer):
    """Standardises windows of (batch, window_length, *frame), by what `adapt` has measured.

    Args:
        shared_axes: the axes of a frame along which all entries share their statistics, such as a
            grid's height and width. By default, each entry is a feature of its own.
        **kwargs: those of any Keras layer.
    """

    def __init__(self, shared_axes: Sequence[int] = (), **kwargs: Any) -> None:
        kwargs["dtype"] = "float32"  # also under mixed precision, as raw values may be huge
        super().__init__(**kwargs)
        self.shared_axes = tuple(shared_axes)

    def build(self, input_shape: tuple[int, ...]) -> None:
        def statistic(name: str, shape: Sequence[int], initializer: str) -> keras.Variable:
            return self.add_weight(shape, initializer, trainable=False, name=name)

        frame_shape = input_shape[2:]
        self.middle = statistic("middle", self.middle_shape(frame_shape), "zeros")
        self.deviation = statistic("deviation", self._feature_shape(frame_shape), "ones")
        self.nb_moved = statistic("nb_moved", self._feature_shape(frame_shape), "zeros")
        self.nb_samples = statistic("nb_samples", (), "zeros")  # calls of `adapt`

    def middle_shape(self, frame_shape: tuple[int, ...]) -> list[int]:
        return self._feature_shape(frame_shape)

    def call(self, inputs: Tensor) -> Tensor:
        return self.scaled(inputs, self.middle, self.deviation)

    def scaled(self, inputs: Tensor, middle: Tensor, deviation: Tensor) -> Tensor:
        return soft_clip((inputs - middle) / deviation)

    def adapt(self, windows: np.ndarray) -> None:
        """Averages the statistics of one more sample of windows into the layer's."""
        # Only the newest frames are measured, since older ones may be an episode's zero padding.
        sample = self.measure(windows[:, -1])
        old_middle, old_deviation, old_nb_moved, nb_samples = self.get_weights()
        middle = old_middle + (sample.median - old_middle) / (nb_samples + 1)

        # The deviations get a geometric mean, which one extreme sample changes only a little.
        nb_moved = old_nb_moved + sample.nb_moved
        sample_share = sample.nb_moved / np.maximum(nb_moved, 1)
        deviation = old_deviation ** (1 - sample_share) * sample.deviation**sample_share
        magnitude = np.abs(middle).max(self.shared_axes, keepdims=True)
        deviation = np.maximum(deviation, _ROUNDING * magnitude)

        assign(self.middle, middle)
        assign(self.deviation, deviation)
        assign(self.nb_moved, nb_moved)
        assign(self.nb_samples, nb_samples + 1)

    def measure(self, frames: np.ndarray) -> Statistics:
        return statistics_of(self.as_rows(frames))

    def as_rows(self, frames: np.ndarray) -> np.ndarray:
        """Rearranges a batch of frames so that each row has one value of every feature."""
        axes = [axis + 1 for axis in self.shared_axes]  # counting the batch's axis too
        shared_axes_first = np.moveaxis(frames, axes, range(len(axes)))
        return shared_axes_first.reshape(-1, *self.deviation.shape)

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        """The same result from Keras's own operations, for an export."""
        return self.scaled(inputs, self.middle.numpy(), self.deviation.numpy())

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> Json:
        return super().get_config() | {"shared_axes": self.shared_axes}

    def _feature_shape(self, frame_shape: tuple[int, ...]) -> list[int]:
        return [1 if axis in self.shared_axes else size for axis, size in enumerate(frame_shape)]


def statistics_of(rows: np.ndarray, median: np.ndarray | float | None = None) -> Statistics:
    """Measures each column. Pass the `median` if it is known already.

    Values that equal the median are left out of the deviation. So a feature that is nearly always
    0 keeps the scale of its rare values.
    """
    stride = 1 + len(rows) // _MOST_ROWS
    rows = rows[::stride].astype(float)
    if median is None:
        median = np.median(rows, axis=0)
    distances = np.sort(np.abs(rows - median), axis=0)
    nb_moved = np.asarray(np.count_nonzero(distances, axis=0))
    # The moved values are the last `nb_moved` in each sorted column, so this counts from the end.
    quartile_index = -1 - nb_moved // 4
    upper_quartile = np.take_along_axis(distances, quartile_index[None], axis=0)
    capped_distances = np.minimum(distances, _OUTLIER_LIMIT * upper_quartile)
    mean_square = np.square(capped_distances).sum(axis=0) / np.maximum(nb_moved, 1)
    return Statistics(median, np.sqrt(mean_square), nb_moved)


def soft_clip(x: Tensor) -> Tensor:
    """Leaves small values alone, and shrinks large ones. Unlike clipping, it keeps their order."""
    size = ops.minimum(ops.abs(x), 1e30)  # the division before may have overflowed to infinity
    linear_part = ops.minimum(size, _LINEAR_RANGE)
    # On a CPU, XLA takes many times as long for log1p as for log.
    logarithmic_part = ops.log(1 + ops.relu(size - _LINEAR_RANGE))
    return ops.sign(x) * (linear_part + logarithmic_part)
