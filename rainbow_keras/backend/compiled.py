"""All that we need of TensorFlow itself: compiled functions, gradients and a loop."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.fingerprint import fingerprint

Trace = Callable[[Sequence[Any]], np.ndarray]  # takes all the arguments, of which arrays count
GradientTape = tf.GradientTape

# XLA never frees a program, so an agent runs an earlier one's, on its own variables, if it can.
_first_traces: dict[bytes, Any] = {}


class Compiled:
    """A function that gives one array. It is traced for each set of shapes and other arguments."""

    def __init__(self, function: Callable[..., Tensor], jit_compile: bool) -> None:
        self._function, self._jit_compile = function, jit_compile
        self.traces: dict[tuple[Any, ...], Trace] = {}

    def __call__(self, *arguments: Any) -> np.ndarray:
        key = tuple([(a.shape, a.dtype) if isinstance(a, np.ndarray) else a for a in arguments])
        if (trace := self.traces.get(key)) is None:
            trace = self.traces[key] = self._trace(arguments)
        return trace(arguments)

    def _trace(self, arguments: tuple[Any, ...]) -> Trace:
        specs = [
            tf.TensorSpec(a.shape, a.dtype) if isinstance(a, np.ndarray) else a for a in arguments
        ]
        # A new Python function each time, or other agents' traces count as retraces.
        function = tf.function(
            lambda *x: self._function(*x), jit_compile=self._jit_compile, autograph=False
        )
        trace = function.get_concrete_function(*specs)
        try:
            return _private_call(trace, self._jit_compile)
        except (ImportError, AttributeError):
            return lambda arguments: trace(*arguments).numpy()


def _private_call(trace: Any, jit_compile: bool) -> Trace:
    """The public call checks its arguments anew each time, which takes as long as an update."""
    from tensorflow.python.eager import context, execute

    run, tensor, state = execute.quick_execute, tf.__internal__.EagerTensor, context.context()
    options = () if jit_compile else sum(state.function_call_options.as_attrs().items(), ())
    first = _first_traces.setdefault(fingerprint(trace), trace) if jit_compile else trace
    name, variables = first.name, trace.captured_inputs

    def call(arguments: Sequence[Any], keep_alive: Any = trace) -> np.ndarray:
        # Naming no device leaves the arrays on the host, and is five times as fast as naming "".
        inputs = [tensor(each, None) for each in arguments if isinstance(each, np.ndarray)]
        return run(name, 1, inputs + variables, options, state)[0].numpy()

    return call


def under_xla(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """While tracing without XLA: one part that it compiles all the same."""
    return tf.function(function, jit_compile=True, autograph=False)(x)


def descend(tape: Any, loss: Tensor, variables: list[Any], optimizer: Any) -> None:
    """One step down the gradient of a loss that the tape has recorded."""
    scale = optimizer.scale_loss(tf.ones_like(loss))  # above 1 only for float16
    optimizer.apply(tape.gradient(loss, variables, scale), variables)


def in_turn(function: Callable[[Any], Tensor], count: int) -> Tensor:
    """The results of function(0), function(1) and so on, stacked."""
    if count == 1:
        return function(0)[None]
    return tf.map_fn(
        function, tf.range(count), fn_output_signature="float32", parallel_iterations=1
    )


def device() -> str:
    """Where TensorFlow computes. It falls back on the CPU in silence if CUDA is missing."""
    return "GPU" if tf.config.get_visible_devices("GPU") else "CPU"


def to_tflite(function: Callable[..., Tensor], specs: dict[str, Any]) -> bytes:
    """The function as a LiteRT model, for inputs of these names, and (shape, dtype)."""
    from tensorflow.lite.tools import flatbuffer_utils
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    names = {f"input_{index}": name for index, name in enumerate(specs)}  # TensorFlow takes few
    signature = [tf.TensorSpec(*specs[name], stand_in) for stand_in, name in names.items()]
    trace = tf.function(function, autograph=False).get_concrete_function(*signature)
    frozen = convert_variables_to_constants_v2(trace)
    converted = tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()
    model = flatbuffer_utils.convert_bytearray_to_object(converted)
    for tensor in (model.subgraphs[0].tensors[index] for index in model.subgraphs[0].inputs):
        tensor.name = names[tensor.name.decode()].encode()
    return flatbuffer_utils.convert_object_to_bytearray(model)
