"""Pictures of any background and brightness: the network sees what differs from the usual one.

A large, fixed background turns each unit on for every state or off for every state, and small
moving things then get no gradient.
"""

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.standardization import (
    Standardization,
    Statistics,
    soft_clip,
    statistics_of,
)

_LINEAR_RANGE = 8.0  # deviations
_OUTER_SLOPE = 0.02  # how fast the value of a byte grows beyond that range


@register
class BackgroundRemoval(Standardization):
    """Subtracts each pixel's own median, and divides by one deviation for each channel."""

    def middle_shape(self, frame_shape: tuple[int, ...]) -> list[int]:
        return list(frame_shape)

    def measure(self, frames: np.ndarray) -> Statistics:
        frames = frames.astype(np.float32)
        background = np.median(frames, axis=0)
        pixels = self.as_rows(frames - background)
        # `statistics_of` thins out a large sample, which could miss the few pixels that move.
        has_moved = pixels.reshape(len(pixels), -1).any(axis=1)
        sample = pixels[has_moved] if has_moved.any() else pixels[:1]
        return statistics_of(sample, median=0.0)._replace(median=background)

    def scaled(self, inputs: Tensor, middle: Tensor, deviation: Tensor) -> Tensor:
        x = (ops.cast(inputs, "float32") - middle) * (1 / deviation)
        if keras.backend.standardize_dtype(inputs.dtype) != "uint8":
            return soft_clip(x)
        # Bytes are bounded, so a small slope tames them, and that is quicker than a logarithm.
        clipped = ops.clip(x, -_LINEAR_RANGE, _LINEAR_RANGE)
        return _OUTER_SLOPE * x + (1 - _OUTER_SLOPE) * clipped
