"""The Impala encoder (Espeholt et al., 2018): fifteen small convolutions, in residual blocks."""

from collections.abc import Callable
from typing import TypeAlias

import keras
from keras import layers

from rainbow_keras.networks import Tensor

# Returns an initializer with a new seed at each call.
NewInitializer: TypeAlias = Callable[[], keras.initializers.Initializer]

FILTERS = (16, 32, 32)  # of each stage; a stage also halves the image's height and width
_BLOCKS_PER_STAGE = 2


def impala(x: Tensor, new_initializer: NewInitializer) -> Tensor:
    """Applies the encoder to images of (batch, height, width, channels)."""

    def convolve(x: Tensor, filters: int) -> Tensor:
        return layers.Conv2D(filters, 3, padding="same", kernel_initializer=new_initializer())(x)

    for filters in FILTERS:
        x = convolve(x, filters)
        x = layers.MaxPooling2D(3, strides=2, padding="same")(x)
        for _ in range(_BLOCKS_PER_STAGE):
            residual = convolve(layers.ReLU()(x), filters)
            residual = convolve(layers.ReLU()(residual), filters)
            x = layers.Add()([x, residual])
    return layers.ReLU()(x)
