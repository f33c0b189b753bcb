"""A network's twin for training: the same variables, with oneDNN in its heavy layers."""

import math
from collections import Counter
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers

from rainbow_keras.learning import onednn
from rainbow_keras.networks import Tensor

# Below these, leaving XLA costs more than the kernels save.
_LEAST_PRODUCTS = 250_000  # in the convolutions of one window
_LEAST_WEIGHTS = 100_000  # in a dense layer


class _Place(NamedTuple):
    """Where a layer stands in one network."""

    input: Tensor
    output: Tensor
    users: list[Any]  # the layers that take its output


def quick_twin(network: keras.Model, bfloat16: bool) -> keras.Model | None:
    """None if this network, or this machine, has no use for one."""
    places = _places(network)
    convolutions = list(filter(_is_plain_convolution, places))
    nb_products = sum(_nb_products(each, places[each]) for each in convolutions)
    if nb_products < _LEAST_PRODUCTS or not onednn.is_available():
        return None
    dtype = "bfloat16" if bfloat16 and onednn.has_bfloat16() else "float32"
    feeders = [each for each in places if set(places[each].users) <= set(convolutions)]
    # A batch of pixels stays small as whole numbers, so their factor moves into the kernel.
    scalings = [each for each in feeders if _only_scales_pixels(each, places[each])]
    factors = {user: each.scale for each in scalings for user in places[each].users}

    def replace(layer: Any) -> Any:
        if layer in scalings:
            return layers.Identity(name=layer.name)
        if layer in convolutions:
            result_dtype = dtype if layer in feeders else "float32"
            return _Convolution(layer, dtype, result_dtype, factors.get(layer, 1.0))
        if dtype == "bfloat16" and layer in places and _is_large_dense(layer, places[layer]):
            return _Dense(layer, dtype)
        return layer

    return keras.models.clone_model(network, clone_function=replace)


class _StandIn(layers.Layer):
    def __init__(self, layer: Any, kernel_dtype: str) -> None:
        super().__init__(dtype="float32", autocast=False, name=layer.name)
        self.layer, self.kernel_dtype = layer, kernel_dtype

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.layer.compute_output_shape(input_shape)

    def _in_kernel_dtype(self, *parts: Tensor) -> list[Tensor]:
        return [onednn.cast(part, self.kernel_dtype) for part in parts]


class _Dense(_StandIn):
    def call(self, inputs: Tensor) -> Tensor:
        product = onednn.multiply(*self._in_kernel_dtype(inputs, self.layer.kernel))
        return self.layer.activation(onednn.cast(product, "float32") + self.layer.bias)


class _Convolution(_StandIn):
    def __init__(self, layer: Any, kernel_dtype: str, result_dtype: str, factors: Any) -> None:
        super().__init__(layer, kernel_dtype)
        self.result_dtype = result_dtype
        self.factors = np.array(factors, np.float32).reshape(-1, 1)  # one, or one per channel

    def call(self, inputs: Tensor) -> Tensor:
        layer = self.layer
        images, kernel, bias = self._in_kernel_dtype(
            inputs, layer.kernel * self.factors, layer.bias
        )
        result = onednn.convolve(images, kernel, bias, layer.strides, layer.padding)
        return onednn.cast(result, self.result_dtype)


def _places(network: keras.Model) -> dict[Any, _Place]:
    """For the layers that this network calls once. `layer.input` may belong to another network."""
    graph = network._functional if isinstance(network, keras.Sequential) else network
    nodes = [node for level in graph._nodes_by_depth.values() for node in level]
    counts = Counter(node.operation for node in nodes)
    return {
        node.operation: _Place(
            node.input_tensors[0],
            node.outputs[0],
            [user.operation for user in nodes if node in user.parent_nodes],
        )
        for node in nodes
        if node.input_tensors and counts[node.operation] == 1
    }


def _is_plain(layer: Any, kind: Any) -> bool:
    """Of exactly this kind, and with nothing that a stand-in would drop."""
    is_that_kind = type(layer) is kind and layer.dtype_policy.name == "float32"
    return is_that_kind and layer.use_bias and not layer.activity_regularizer


def _is_plain_convolution(layer: Any) -> bool:
    if not _is_plain(layer, layers.Conv2D) or layer.activation is not keras.activations.relu:
        return False
    return (layer.groups, layer.dilation_rate, layer.data_format) == (1, (1, 1), "channels_last")


def _is_large_dense(layer: Any, place: _Place) -> bool:
    is_flat = _is_plain(layer, layers.Dense) and len(place.input.shape) == 2
    return is_flat and layer.count_params() >= _LEAST_WEIGHTS


def _only_scales_pixels(layer: Any, place: _Place) -> bool:
    is_factor = type(layer) is layers.Rescaling and not np.any(layer.offset)
    return is_factor and np.ndim(layer.scale) <= 1 and "int" in place.input.dtype


def _nb_products(convolution: Any, place: _Place) -> int:
    height, width = (side or 1 for side in place.output.shape[1:3])
    return height * width * math.prod(convolution.kernel.shape)
