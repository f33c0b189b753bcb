"""Intel's oneDNN kernels for a network's heavy layers, on batches, on an x86 CPU.

They are two to four times as quick as XLA's. TensorFlow's own switch for them must be set before
it is imported, and slows down other Keras code, so we ask for the kernels by name.
"""

from collections.abc import Callable
from typing import Any

import keras
import llvmlite.binding
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework import kernels, op_def_library, op_def_registry

from rainbow_keras.learning.compiled import Compiled, device
from rainbow_keras.networks import Tensor

_LARGE_KERNEL = 100_000  # weights; a smaller dense layer is quicker left among XLA's operations


def is_available() -> bool:
    return device() == "CPU" and bool(kernels.get_registered_kernels_for_op("_MklMatMul").kernel)


def has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 numbers itself."""
    return bool(llvmlite.binding.get_host_cpu_features().get("avx512bf16"))


def twin(network: keras.Model, bfloat16: bool) -> keras.Model | None:
    """The network on the same variables, with oneDNN's kernels. None if it has no use for them."""
    convolutions = list(filter(_is_plain_convolution, network.layers))
    if not (convolutions and is_available()):
        return None
    dtype = "bfloat16" if bfloat16 and has_bfloat16() else "float32"

    # A batch of pixels stays small as whole numbers, so their factor moves into the kernel.
    scalings = [each for each in network.layers if _only_scales_pixels(each, convolutions)]
    factors = {id(each.output): each.scale for each in scalings}

    def replace(layer: Any) -> Any:
        if layer in scalings:
            return layers.Identity(name=layer.name)
        if layer in convolutions:
            feeds_another = any(layer.output is other.input for other in convolutions)
            result_dtype = dtype if feeds_another else "float32"
            return _Convolution(layer, dtype, result_dtype, factors.get(id(layer.input), 1.0))
        return _Dense(layer, dtype) if dtype == "bfloat16" and _is_large_dense(layer) else layer

    return keras.models.clone_model(network, clone_function=replace)


def compiled(function: Callable[..., Tensor]) -> Compiled:
    """For a function that calls a twin. XLA compiles each stretch between oneDNN's kernels."""

    def in_stretches(*arrays: Tensor) -> Tensor:
        with tf.xla.experimental.jit_scope():
            return function(*arrays)

    return Compiled(in_stretches, jit_compile=False)


class _StandIn(layers.Layer):
    def __init__(self, layer: Any, kernel_dtype: str) -> None:
        super().__init__(dtype="float32", autocast=False, name=layer.name)
        self.layer, self.kernel_dtype = layer, kernel_dtype

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.layer.compute_output_shape(input_shape)


class _Dense(_StandIn):
    def call(self, inputs: Tensor) -> Tensor:
        x, kernel = (_cast(part, self.kernel_dtype) for part in (inputs, self.layer.kernel))
        return self.layer.activation(_cast(_multiply(x, kernel), "float32") + self.layer.bias)


class _Convolution(_StandIn):
    def __init__(self, layer: Any, kernel_dtype: str, result_dtype: str, factors: Any) -> None:
        super().__init__(layer, kernel_dtype)
        self.result_dtype = result_dtype
        self.factors = np.array(factors, np.float32).reshape(-1, 1)  # one, or one per channel

    def call(self, inputs: Tensor) -> Tensor:
        layer, dtype = self.layer, self.kernel_dtype
        parts = (_cast(part, dtype) for part in (inputs, layer.kernel * self.factors, layer.bias))
        form = {"strides": [1, *layer.strides, 1], "padding": layer.padding.upper()}
        return _cast(_convolve(*parts, T=tf.as_dtype(dtype), **form), self.result_dtype)


def _only_scales_pixels(layer: Any, convolutions: list[Any]) -> bool:
    if type(layer) is not layers.Rescaling or np.any(layer.offset) or np.ndim(layer.scale) > 1:
        return False
    users = [node.operation for node in layer._outbound_nodes]
    return "int" in layer.input.dtype and all(user in convolutions for user in users)


def _is_plain(layer: Any, kind: type) -> bool:
    if type(layer) is not kind:
        return False
    return (
        layer.use_bias and layer.dtype_policy.name == "float32" and not layer.activity_regularizer
    )


def _is_plain_convolution(layer: Any) -> bool:
    if not _is_plain(layer, layers.Conv2D) or layer.activation is not keras.activations.relu:
        return False
    return (layer.groups, layer.dilation_rate, layer.data_format) == (1, (1, 1), "channels_last")


def _is_large_dense(layer: Any) -> bool:
    is_flat = _is_plain(layer, layers.Dense) and len(layer.input.shape) == 2
    return is_flat and layer.count_params() >= _LARGE_KERNEL


def _cast(value: Tensor, dtype: Any) -> Tensor:
    """Outside XLA, which handles bfloat16 one number at a time."""
    value = tf.convert_to_tensor(value)
    if value.dtype == dtype:
        return value

    @tf.custom_gradient
    def cast(x: Tensor) -> Any:
        with _outside_xla():
            return tf.cast(x, dtype), lambda dy: _cast(dy, x.dtype)

    return cast(value)


def _convolve(images: Tensor, kernel: Tensor, bias: Tensor, **form: Any) -> Tensor:
    """A convolution, its bias and a ReLU, in one pass."""
    fused = {"TArgs": [bias.dtype], "num_args": 1, "fused_ops": ["BiasAdd", "Relu"]}

    @tf.custom_gradient
    def convolve(x: Tensor, w: Tensor, b: Tensor) -> Any:
        (y,) = _kernel("_MklNativeFusedConv2D", [x, w, b], num_host_args=0, **fused, **form)

        def gradients(dy: Tensor) -> tuple[Tensor, ...]:
            with _outside_xla():
                dy = tf.raw_ops.ReluGrad(gradients=dy, features=y)
                db = tf.raw_ops.BiasAddGrad(out_backprop=dy)
            return (
                *_kernel("_MklNativeConv2DBackpropInput", [tf.shape(x), w, dy], **form),
                *_kernel("_MklNativeConv2DBackpropFilter", [x, tf.shape(w), dy], **form),
                db,
            )

        return y, gradients

    return convolve(images, kernel, bias)


@tf.custom_gradient
def _multiply(x: Tensor, w: Tensor) -> Any:
    def gradients(dy: Tensor) -> tuple[Tensor, ...]:
        return (
            *_kernel("_MklMatMul", [dy, w], T=x.dtype, transpose_b=True),
            *_kernel("_MklMatMul", [x, dy], T=x.dtype, transpose_a=True),
        )

    return *_kernel("_MklMatMul", [x, w], T=x.dtype), gradients


def _kernel(name: str, inputs: list[Tensor], **settings: Any) -> list[Tensor]:
    kinds = {attribute.name: attribute.type for attribute in op_def_registry.get(name).attr}
    attrs = {k: op_def_library.value_to_attr_value(v, kinds[k], k) for k, v in settings.items()}
    graph = tf.compat.v1.get_default_graph()
    with graph._kernel_label_map({name: "MklNameChangeOp"}), _outside_xla():
        return graph.create_op(name, inputs, attrs=attrs, name="onednn").outputs


def _outside_xla() -> Any:
    return tf.xla.experimental.jit_scope(compile_ops=False)
