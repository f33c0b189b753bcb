"""Running an image network on a CPU, where oneDNN's convolutions take half as long as XLA's.

XLA is still far quicker at preparing the pixels, since it fuses those many operations into one.
"""

from collections.abc import Callable

import keras

from rainbow_keras.backend.compiled import Tensor, device, under_xla, uses_onednn


def onednn_is_quicker() -> bool:
    return uses_onednn() and device() == "CPU"


def xla_up_to_the_convolutions(network: keras.Model) -> Callable[..., Tensor]:
    """The same function as the network, which must have one input."""
    convolutions = [layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D)]
    prepared_pixels = convolutions[0].input
    preprocessing = keras.Model(network.input, prepared_pixels)
    rest = keras.Model(prepared_pixels, network.output)

    def call(window: Tensor, training: bool) -> Tensor:
        pixels = under_xla(lambda x: preprocessing(x, training=training), window)
        return rest(pixels, training=training)

    return call
