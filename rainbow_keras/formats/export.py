"""The Q-network without this package: in Keras's own layers, or as a LiteRT model."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np
from keras import layers

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import to_tflite
from rainbow_keras.files import InMemoryFile, PathLike, atomic
from rainbow_keras.learning.heads.branching import one_value
from rainbow_keras.learning.heads.branching_c51 import marginal_logits, ranked_like
from rainbow_keras.learning.heads.quantiles import quantile_mean
from rainbow_keras.learning.scaling.scales import expected_value
from rainbow_keras.networks.dueling import dueling
from rainbow_keras.networks.inputs import input_structure
from rainbow_keras.networks.return_range import plain_mean
from rainbow_keras.observations import Codec


def _plain_expected_value(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    return plain_mean(logits, np.linspace(v_min, v_max, logits.shape[-1]))


# The function of each of our Lambda layers, and what an export calls in its place. Outside a
# Lambda, a function of `keras.ops` is saved as those operations, which load without this package.
_PLAIN_FUNCTIONS: dict[Callable, Callable] = {
    dueling: dueling,
    quantile_mean: quantile_mean,
    one_value: one_value,
    marginal_logits: marginal_logits,
    ranked_like: ranked_like,
    expected_value: _plain_expected_value,
}


def export(model: keras.Model, codec: Codec, path: PathLike) -> None:
    """Writes the model in the format that the path's suffix names."""
    suffix = Path(path).suffix
    if suffix not in (".keras", ".tflite"):
        raise ValueError(f"The name must end in .keras, or in .tflite for LiteRT; got {path}.")
    plain = _in_plain_layers(model)
    if _agent_scales_pixels(codec):
        plain = _with_pixel_scaling(plain)
    contents = _as_keras_file(plain) if suffix == ".keras" else _as_tflite(plain)
    with atomic(path) as partial:
        partial.write_bytes(contents)


def _agent_scales_pixels(codec: Codec) -> bool:
    """Whether the agent divides uint8 pixels by 255 before its model sees them."""
    if codec.keep_floats:
        return False
    return any(field.unit_range and field.dtype == "uint8" for field in codec.fields)


def _with_pixel_scaling(model: keras.Model) -> keras.Model:
    """A model whose first input is uint8 pixels. A recurrent model has further inputs."""
    first, *others = model.inputs
    pixels = keras.Input(first.shape[1:], dtype="uint8", name=first.name)
    scaled = layers.Rescaling(1 / 255)(pixels)
    if others:
        return keras.Model([pixels, *others], model([scaled, *others]))
    return keras.Model(pixels, model(scaled))


def _as_keras_file(model: keras.Model) -> bytes:
    file = InMemoryFile("model.keras")
    model.save(file)
    return file.getvalue()


def _as_tflite(model: keras.Model) -> bytes:
    """A LiteRT model for batches of any size, with an input for each part of the observation."""
    structure = input_structure(model)
    specs = {x.name: ((None, *x.shape[1:]), x.dtype) for x in keras.tree.flatten(structure)}

    def call(*inputs: Tensor) -> Tensor:
        return model(keras.tree.pack_sequence_as(structure, inputs))

    with _unrolled(model):
        return to_tflite(call, specs)


@contextlib.contextmanager
def _unrolled(model: keras.Model) -> Iterator[None]:
    """Unrolls a user's LSTM or GRU, since LiteRT's loops need a fixed batch size."""
    recurrent = [layer for layer in model._flatten_layers() if isinstance(layer, layers.RNN)]
    looping = [layer for layer in recurrent if not layer.unroll]
    for layer in looping:
        layer.unroll = True
    try:
        yield
    finally:
        for layer in looping:
            layer.unroll = False


def _in_plain_layers(model: keras.Model) -> keras.Model:
    """The same function of the same inputs, with none of this package's layers in it."""
    outputs = model.outputs if len(model.outputs) > 1 else model.outputs[0]
    functional = keras.Model(input_structure(model), outputs)
    return keras.models.clone_model(
        functional, clone_function=lambda layer: layer, call_function=_call_plainly
    )


def _call_plainly(layer: keras.Operation, *args: Tensor, **kwargs: object) -> Tensor:
    """Calls one of Keras's own layers as it is, and one of ours by its plain equivalent."""
    if hasattr(layer, "in_plain_layers"):
        return layer.in_plain_layers(args[0])
    if type(layer).__name__ == "Cast" and layer.dtype == "int16":
        # Differences of frames are taken in int16, which LiteRT cannot subtract.
        return keras.ops.cast(args[0], "float32")
    if isinstance(layer, layers.Lambda) and layer.function in _PLAIN_FUNCTIONS:
        return _PLAIN_FUNCTIONS[layer.function](args[0], **layer.arguments)
    if isinstance(layer, keras.Model) and getattr(layer, "inputs", None):
        return _in_plain_layers(layer)(*args)
    return layer(*args, **kwargs)
