"""A copy of the Q-network that is made of Keras's own layers, and loads without this package."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.files import PathLike, atomic
from rainbow_keras.learning.layers import NoisyDense, Tensor, dueling, expected_value, quantile_mean
from rainbow_keras.learning.networks import input_structure


def export(model: keras.Model, path: PathLike, takes_bytes: bool) -> None:
    """`takes_bytes` puts the agent's division of uint8 pixels by 255 into the model."""
    if Path(path).suffix != ".keras":
        raise ValueError(f"Keras needs the name to end in .keras; got {path}.")
    plain = _plain(model)
    if takes_bytes:
        window = keras.Input(plain.inputs[0].shape[1:], dtype="uint8")
        plain = keras.Model(window, plain(layers.Rescaling(1 / 255)(window)))
    with atomic(path, ".keras") as partial:
        plain.save(partial)


def _plain(model: keras.Model) -> keras.Model:
    source = keras.Model(input_structure(model), model.outputs[0])
    return keras.models.clone_model(source, clone_function=lambda layer: layer, call_function=_call)


def _call(layer: Any, *args: Any, **kwargs: Any) -> Tensor:
    function: Any = getattr(layer, "function", None)
    if isinstance(layer, NoisyDense):
        means = [layer.kernel, layer.bias] if layer.use_bias else [layer.kernel]
        return _dense(args[0], means, layer.activation, layer.name)
    if function is dueling:
        return dueling(args[0], **layer.arguments)
    if function is quantile_mean:
        return quantile_mean(args[0])
    if function is expected_value:
        logits = args[0]
        support = np.linspace(layer.arguments["v_min"], layer.arguments["v_max"], logits.shape[-1])
        return ops.squeeze(_dense(ops.softmax(logits), [support[:, None]], None, layer.name), -1)
    if isinstance(layer, keras.Model) and getattr(layer, "inputs", None):
        return _plain(layer)(*args)
    return layer(*args, **kwargs)


def _dense(x: Tensor, weights: list[Any], activation: Any, name: str) -> Tensor:
    dense = layers.Dense(weights[0].shape[1], activation, use_bias=len(weights) == 2, name=name)
    outputs = dense(x)
    dense.set_weights([ops.convert_to_numpy(weight) for weight in weights])
    return outputs
