"""Layer normalisation (Ba et al., 2016), with its gradient worked out by hand.

Keras's own layer takes a quarter of a small network's update, since its gradient is made of many
small sums. This one computes the same function with fewer of them.
"""

from collections.abc import Callable

import keras
from keras import ops

from rainbow_keras.networks import Tensor, register


@register
class LayerNormalization(keras.layers.LayerNormalization):
    """Along the last axis. Weights files know a layer by its class's name, so it keeps Keras's."""

    def call(self, inputs: Tensor) -> Tensor:
        if self.compute_dtype != "float32":  # Keras's layer takes care of the precision
            return super().call(inputs)

        @ops.custom_gradient
        def normalize(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
            centred = x - _mean(x)
            scale = ops.rsqrt(_mean(centred * centred) + self.epsilon)
            normalized = centred * scale

            def gradient(upstream: Tensor) -> Tensor:
                # Neither shifting nor stretching a row changes the result, so those parts drop out.
                stretch = normalized * _mean(upstream * normalized)
                return scale * (upstream - _mean(upstream) - stretch)

            return normalized, gradient

        return normalize(inputs) * self.gamma + self.beta

    def in_plain_layers(self, inputs: Tensor) -> Tensor:
        """The same result from Keras's own layer, for an export."""
        layer = keras.layers.LayerNormalization(epsilon=self.epsilon, name=self.name)
        outputs = layer(inputs)
        layer.set_weights(self.get_weights())
        return outputs


def _mean(x: Tensor) -> Tensor:
    return ops.mean(x, axis=-1, keepdims=True)
