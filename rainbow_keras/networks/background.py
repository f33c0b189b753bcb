"""Pictures of any background and brightness: the network sees what differs from the usual one.

A large, fixed background turns each unit on for every state or off for every state, and small
moving things then get no gradient.
"""

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.standardization import Standardization, measured, squashed

_STRAIGHT, _SLOPE = 8.0, 0.02  # deviations; beyond them, bytes grow this slowly


@register
class BackgroundRemoval(Standardization):
    """Each pixel has a middle of its own. The deviation is one for a whole channel."""

    def middle_shape(self, frame: tuple[int, ...]) -> list[int]:
        return list(frame)

    def measure(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        frames = frames.astype(np.float32)
        background = np.median(frames, axis=0)
        rows = self.as_rows(frames - background)
        # Few pixels move, and a sample of all the pixels could miss them.
        moved = rows[rows.reshape(len(rows), -1).any(axis=1)]
        _, deviation, nb_moved = measured(moved if len(moved) else rows[:1], middle=0.0)
        return background, deviation, nb_moved

    def scaled(self, inputs: Tensor, middle: Tensor, deviation: Tensor) -> Tensor:
        x = (ops.cast(inputs, "float32") - middle) * (1 / deviation)
        if keras.backend.standardize_dtype(inputs.dtype) != "uint8":
            return squashed(x)
        return _SLOPE * x + (1 - _SLOPE) * ops.clip(x, -_STRAIGHT, _STRAIGHT)  # a quicker bend
