"""The Impala encoder (Espeholt et al., 2018): fifteen small convolutions, in residual blocks."""

from collections.abc import Callable

import keras
from keras import layers

from rainbow_keras.networks import Tensor

FILTERS = (16, 32, 32)  # of each stage, which halves the picture's sides


def impala(x: Tensor, initial: Callable[[], keras.initializers.Initializer]) -> Tensor:
    def convolve(x: Tensor, filters: int) -> Tensor:
        return layers.Conv2D(filters, 3, padding="same", kernel_initializer=initial())(x)

    for filters in FILTERS:
        x = layers.MaxPooling2D(3, strides=2, padding="same")(convolve(x, filters))
        for _ in range(2):
            change = convolve(layers.ReLU()(x), filters)
            change = convolve(layers.ReLU()(change), filters)
            x = layers.Add()([x, change])
    return layers.ReLU()(x)
