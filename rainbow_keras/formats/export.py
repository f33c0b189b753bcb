"""The Q-network without this package: in Keras's own layers, or as a LiteRT model."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from rainbow_keras.backend.compiled import to_tflite
from rainbow_keras.files import PathLike, atomic
from rainbow_keras.learning.heads.c51 import expected_value
from rainbow_keras.learning.heads.choices import one_value
from rainbow_keras.learning.heads.quantiles import quantile_mean
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.dueling import dueling
from rainbow_keras.networks.inputs import input_structure
from rainbow_keras.networks.return_range import plain_mean
from rainbow_keras.observations import Codec


def _plain_c51(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    return plain_mean(logits, np.linspace(v_min, v_max, logits.shape[-1]))


# What stands in for each of our Lambda layers. Our other layers have `in_plain_layers`.
_PLAIN: dict[Any, Any] = {each: each for each in (dueling, quantile_mean, one_value)}
_PLAIN[expected_value] = _plain_c51


def export(model: keras.Model, codec: Codec, path: PathLike) -> None:
    if Path(path).suffix not in (".keras", ".tflite"):
        raise ValueError(f"The name must end in .keras, or in .tflite for LiteRT; got {path}.")
    plain = _plain(model)
    # The agent's own division of uint8 pixels by 255 goes into the model.
    if not codec.keep_floats and any(f.unit_range and f.dtype == "uint8" for f in codec.fields):
        first, *others = plain.inputs
        window = keras.Input(first.shape[1:], dtype="uint8", name=first.name)
        pixels = layers.Rescaling(1 / 255)(window)
        inputs, scaled = ([x, *others] if others else x for x in (window, pixels))
        plain = keras.Model(inputs, plain(scaled))
    with atomic(path, Path(path).suffix) as partial:
        if partial.suffix == ".keras":
            plain.save(partial)
        else:
            partial.write_bytes(_as_tflite(plain))


def _as_tflite(model: keras.Model) -> bytes:
    """For a batch of one window, with one input for each part of the observation."""
    structure = input_structure(model)
    specs = {x.name: ((1, *x.shape[1:]), x.dtype) for x in keras.tree.flatten(structure)}
    return to_tflite(lambda *x: model(keras.tree.pack_sequence_as(structure, x)), specs)


def _plain(model: keras.Model) -> keras.Model:
    source = keras.Model(
        input_structure(model), model.outputs if model.outputs[1:] else model.outputs[0]
    )
    return keras.models.clone_model(source, clone_function=lambda layer: layer, call_function=_call)


def _call(layer: Any, *args: Any, **kwargs: Any) -> Tensor:
    if hasattr(layer, "in_plain_layers"):
        return layer.in_plain_layers(args[0])
    if type(layer).__name__ == "Cast" and layer.dtype == "int16":  # LiteRT cannot subtract these
        return keras.ops.cast(args[0], "float32")
    if isinstance(layer, layers.Lambda) and layer.function in _PLAIN:
        return _PLAIN[layer.function](args[0], **layer.arguments)
    if isinstance(layer, keras.Model) and getattr(layer, "inputs", None):
        return _plain(layer)(*args)
    return layer(*args, **kwargs)
