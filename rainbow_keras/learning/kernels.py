"""A network for pictures on a CPU, where oneDNN's convolutions take half as long as XLA's.

XLA is still far quicker at preparing the pixels, since it joins those many steps into one.
"""

from collections.abc import Callable

import keras

from rainbow_keras import switches
from rainbow_keras.backend.compiled import Tensor, device, under_xla


def onednn_is_quicker() -> bool:
    return switches.uses_onednn() and device() == "CPU"


def xla_up_to_the_convolutions(network: keras.Model) -> Callable[..., Tensor]:
    """The same function as the network, which must have one input."""
    first = next(layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D))
    prepare = keras.Model(network.input, first.input)
    rest = keras.Model(first.input, network.output)

    def call(window: Tensor, training: bool) -> Tensor:
        pixels = under_xla(lambda x: prepare(x, training=training), window)
        return rest(pixels, training=training)

    return call
