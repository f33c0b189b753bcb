"""Intel's oneDNN kernels, with their gradients. TensorFlow has them for x86 CPUs.

Its own switch for them must be set before it is imported, and slows down other Keras code. So we
ask for each kernel by its private name.
"""

import ctypes
import platform
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_library, op_def_registry

from rainbow_keras.learning.compiled import Compiled, device
from rainbow_keras.networks import Tensor

_CONVOLUTION, _MULTIPLICATION = "_MklNativeFusedConv2D", "_MklMatMul"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def is_available() -> bool:
    return device() == "CPU" and bool(kernels.get_registered_kernels_for_op(_CONVOLUTION).kernel)


def has_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 numbers itself."""
    return bool(llvmlite.binding.get_host_cpu_features().get("avx512bf16"))


def compiled(function: Callable[..., Tensor]) -> Compiled:
    """For a function that uses these kernels. XLA compiles each stretch between them."""

    def in_stretches(*arrays: Tensor) -> Tensor:
        _keep_freed_memory()
        with tf.xla.experimental.jit_scope():
            return function(*arrays)

    return Compiled(in_stretches, jit_compile=False)


def convolve(images: Tensor, kernel: Tensor, bias: Tensor, strides: Any, padding: str) -> Tensor:
    """A convolution, its bias and a ReLU, in one pass."""
    form = {"T": images.dtype, "strides": [1, *strides, 1], "padding": padding.upper()}
    fused = {"TArgs": [bias.dtype], "num_args": 1, "fused_ops": ["BiasAdd", "Relu"]}

    @tf.custom_gradient
    def forward(x: Tensor, w: Tensor, b: Tensor) -> Any:
        y = _kernel(_CONVOLUTION, [x, w, b], num_host_args=0, **fused, **form)

        def backward(dy: Tensor) -> tuple[Tensor, ...]:
            with _outside_xla():
                dy = tf.raw_ops.ReluGrad(gradients=dy, features=y)
                db = tf.raw_ops.BiasAddGrad(out_backprop=dy)
            dx = _kernel("_MklNativeConv2DBackpropInput", [tf.shape(x), w, dy], **form)
            dw = _kernel("_MklNativeConv2DBackpropFilter", [x, tf.shape(w), dy], **form)
            return dx, dw, db

        return y, backward

    return forward(images, kernel, bias)


@tf.custom_gradient
def multiply(x: Tensor, w: Tensor) -> Any:
    def backward(dy: Tensor) -> tuple[Tensor, Tensor]:
        dx = _kernel(_MULTIPLICATION, [dy, w], T=x.dtype, transpose_b=True)
        return dx, _kernel(_MULTIPLICATION, [x, dy], T=x.dtype, transpose_a=True)

    return _kernel(_MULTIPLICATION, [x, w], T=x.dtype), backward


def cast(value: Tensor, dtype: Any) -> Tensor:
    """Outside XLA in both directions, since XLA handles bfloat16 one number at a time."""

    @tf.custom_gradient
    def forward(x: Tensor) -> Any:
        with _outside_xla():
            return tf.cast(x, dtype), lambda dy: cast(dy, x.dtype)

    value = tf.convert_to_tensor(value)
    return value if value.dtype == dtype else forward(value)


def _kernel(name: str, inputs: list[Tensor], **settings: Any) -> Tensor:
    kinds = {attribute.name: attribute.type for attribute in op_def_registry.get(name).attr}
    attrs = {k: op_def_library.value_to_attr_value(v, kinds[k], k) for k, v in settings.items()}
    graph = tf.compat.v1.get_default_graph()
    with graph._kernel_label_map({name: "MklNameChangeOp"}), _outside_xla():
        return graph.create_op(name, inputs, attrs=attrs, name="onednn").outputs[0]


def _outside_xla() -> Any:
    return tf.xla.experimental.jit_scope(compile_ops=False)


def _keep_freed_memory() -> None:
    """Each update frees megabytes, which glibc would hand back, and then fault in page by page."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**25)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**27)
