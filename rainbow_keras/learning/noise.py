"""The random numbers of a network's noisy layers, drawn outside TensorFlow.

XLA takes most of a second to compile each random draw, and an update would have sixteen.
"""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from rainbow_keras.learning.layers import NoisyDense, Tensor


class NoiseLayout:
    """Where each noisy layer's share lies within a row of `width` normal numbers."""

    def __init__(self, model: keras.Model) -> None:
        self._shares: dict[int, slice] = {}
        self.width = 0
        for layer in _noisy_layers(model):
            if layer.built and id(layer) not in self._shares:
                start, self.width = self.width, self.width + sum(layer.kernel.shape)
                self._shares[id(layer)] = slice(start, self.width)

    def draw(self, nb_rows: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((nb_rows, self.width), np.float32)

    def share_out(self, rows: Tensor) -> dict[int, Tensor]:
        """By the layer's id."""
        return {layer: rows[:, share] for layer, share in self._shares.items()}


def _noisy_layers(layer: Any) -> Iterator[NoisyDense]:
    """One that is hidden inside a custom layer is missed, and draws for itself."""
    if isinstance(layer, NoisyDense):
        yield layer
    elif isinstance(layer, keras.Model):
        for inner in layer.layers:
            yield from _noisy_layers(inner)
