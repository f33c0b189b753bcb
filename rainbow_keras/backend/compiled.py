"""All that we need of TensorFlow itself: compiled functions, gradients, a loop and LiteRT."""

from collections.abc import Callable, Hashable, Sequence

import keras
import numpy as np
import tensorflow as tf

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.fingerprint import fingerprint

# It takes all of a call's arguments. Those that are not arrays were fixed when it was traced.
Trace = Callable[[Sequence[object]], np.ndarray]
GradientTape = tf.GradientTape

# The first trace with each fingerprint. XLA never frees a program, so a later agent of the same
# shape runs the first one's program on its own variables.
_first_traces: dict[bytes, tf.types.experimental.ConcreteFunction] = {}


class Compiled:
    """Runs a function as a TensorFlow graph, from NumPy arrays to one NumPy array.

    The function is traced again for each new set of array shapes and other arguments.

    Args:
        function: takes a tensor in place of each array, and returns one tensor.
        jit_compile: whether XLA compiles the graph.
    """

    def __init__(self, function: Callable[..., Tensor], jit_compile: bool) -> None:
        self._function = function
        self._jit_compile = jit_compile
        self.traces: dict[Hashable, Trace] = {}

    def __call__(self, *arguments: object) -> np.ndarray:
        key = tuple([(x.shape, x.dtype) if isinstance(x, np.ndarray) else x for x in arguments])
        trace = self.traces.get(key)
        if trace is None:
            trace = self._trace(arguments)
            self.traces[key] = trace
        return trace(arguments)

    def _trace(self, arguments: Sequence[object]) -> Trace:
        specs = [
            tf.TensorSpec(x.shape, x.dtype) if isinstance(x, np.ndarray) else x for x in arguments
        ]
        # TensorFlow warns when one Python function is traced often, so each trace gets a lambda.
        function = tf.function(
            lambda *tensors: self._function(*tensors),
            jit_compile=self._jit_compile,
            autograph=False,
        )
        trace = function.get_concrete_function(*specs)
        try:
            return _private_call(trace, self._jit_compile)
        except (ImportError, AttributeError):
            # Another release of TensorFlow may have moved its private names.
            return lambda arguments: trace(*arguments).numpy()


def _private_call(trace: tf.types.experimental.ConcreteFunction, jit_compile: bool) -> Trace:
    """Skips the public call's check of its arguments, which takes as long as a small update."""
    from tensorflow.python.eager import context, execute

    run = execute.quick_execute
    eager_tensor = tf.__internal__.EagerTensor
    eager_context = context.context()
    variables = trace.captured_inputs
    options = []  # names and values in turn
    if jit_compile:
        name = _first_traces.setdefault(fingerprint(trace), trace).name
    else:
        name = trace.name
        for option in eager_context.function_call_options.as_attrs().items():
            options.extend(option)
    attributes = tuple(options)

    # TensorFlow forgets a function's name once its trace is freed, so `keep_alive` holds on to it.
    def call(arguments: Sequence[object], keep_alive: object = trace) -> np.ndarray:
        # A device of None leaves the arrays on the host, and is five times as fast as "".
        inputs = [eager_tensor(x, None) for x in arguments if isinstance(x, np.ndarray)]
        return run(name, 1, inputs + variables, attributes, eager_context)[0].numpy()

    return call


def under_xla(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Applies a function that XLA compiles, within a graph that it otherwise does not."""
    return tf.function(function, jit_compile=True, autograph=False)(x)


def descend(
    tape: tf.GradientTape,
    loss: Tensor,
    variables: list[keras.Variable],
    optimizer: keras.optimizers.Optimizer,
) -> None:
    """Takes one step down the gradient of a loss that the tape has recorded."""
    loss_scale = optimizer.scale_loss(tf.ones_like(loss))  # This is 1, except under float16.
    gradients = tape.gradient(loss, variables, loss_scale)
    optimizer.apply(gradients, variables)


def in_turn(function: Callable[[int | Tensor], Tensor], count: int) -> Tensor:
    """Calls function(0), then function(1) and so on, and stacks the results."""
    if count == 1:
        return function(0)[None]
    return tf.map_fn(
        function, tf.range(count), fn_output_signature="float32", parallel_iterations=1
    )


def gather_by_row(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """Takes slices along an axis, with a list of indices for each row of the batch."""
    return tf.gather(x, indices, axis=axis, batch_dims=1)


def device() -> str:
    """Where TensorFlow computes. It falls back on the CPU in silence if CUDA is missing."""
    return "GPU" if tf.config.get_visible_devices("GPU") else "CPU"


def uses_onednn() -> bool:
    """Whether TensorFlow runs with oneDNN's kernels.

    TF_ENABLE_ONEDNN_OPTS does not tell: some builds lack them, and it is read only at import.
    """
    from tensorflow.python.util import _pywrap_util_port

    return _pywrap_util_port.IsMklEnabled()


def to_tflite(function: Callable[..., Tensor], specs: dict[str, tuple[tuple, str]]) -> bytes:
    """The function as a LiteRT model. `specs` has each input's shape and dtype, by its name."""
    from tensorflow.lite.tools import flatbuffer_utils
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    # TensorFlow refuses names with spaces or accents, so the real names are put in afterwards.
    real_names = {f"input_{index}": name for index, name in enumerate(specs)}
    signature = []
    for placeholder, name in real_names.items():
        shape, dtype = specs[name]
        signature.append(tf.TensorSpec(shape, dtype, placeholder))
    trace = tf.function(function, autograph=False).get_concrete_function(*signature)
    frozen = convert_variables_to_constants_v2(trace)
    converted = tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert()

    model = flatbuffer_utils.convert_bytearray_to_object(converted)
    graph = model.subgraphs[0]
    for index in graph.inputs:
        tensor = graph.tensors[index]
        tensor.name = real_names[tensor.name.decode()].encode()
    return flatbuffer_utils.convert_object_to_bytearray(model)
