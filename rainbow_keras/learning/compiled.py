"""All that we need of TensorFlow itself: compiled functions, gradients and a loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from rainbow_keras.networks import Tensor

Arrays = list[Any]  # NumPy arrays, or None for an argument that is not used


class Compiled:
    """A function from arrays to one array, traced once for each set of shapes."""

    def __init__(self, function: Callable[..., Tensor], jit_compile: bool) -> None:
        self._function, self.jit_compile = function, jit_compile
        self.traces: dict[tuple[Any, ...], Callable[[Arrays], Tensor]] = {}

    def __call__(self, *arrays: Any) -> np.ndarray:
        key = tuple([None if array is None else (array.shape, array.dtype) for array in arrays])
        if key not in self.traces:
            specs = [form and tf.TensorSpec(*form) for form in key]
            trace = traced(self._function, self.jit_compile).get_concrete_function(*specs)
            try:
                self.traces[key] = _private_call(trace, self.jit_compile)
            except (ImportError, AttributeError):
                self.traces[key] = lambda given: trace(*given)
        return self.traces[key](list(arrays)).numpy()


def _private_call(trace: Any, jit_compile: bool) -> Callable[[Arrays], Tensor]:
    """The public call checks its arguments anew each time, which takes as long as an update."""
    from tensorflow.python.eager import context, execute

    run, tensor, state = execute.quick_execute, tf.__internal__.EagerTensor, context.context()
    options = () if jit_compile else sum(state.function_call_options.as_attrs().items(), ())
    name, variables = trace.name, trace.captured_inputs

    def call(arrays: Arrays, keep_alive: Any = trace) -> Tensor:
        # Naming no device leaves the arrays on the host, and is five times as fast as naming "".
        inputs = [tensor(array, None) for array in arrays if array is not None]
        return run(name, 1, inputs + variables, options, state)[0]

    return call


def traced(function: Callable[..., Any], jit_compile: bool) -> Any:
    # A new Python function each time, or other agents' traces count as retraces.
    return tf.function(lambda *x: function(*x), jit_compile=jit_compile, autograph=False)


def differentiate(function: Callable[[], tuple[Tensor, ...]], variables: list[Any]) -> Any:
    """The gradients of the function's first result, and all its results."""
    with tf.GradientTape() as tape:
        results = function()
    return tape.gradient(results[0], variables), results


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


def to_tflite(function: Callable[..., Tensor], specs: list[Any]) -> bytes:
    """The function as a LiteRT model, for inputs of these (shape, dtype, name)."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    signature = [tf.TensorSpec(*spec) for spec in specs]
    trace = tf.function(function, autograph=False).get_concrete_function(*signature)
    frozen = convert_variables_to_constants_v2(trace)
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()
