"""The Q-network: a torso that makes features, under a dueling, noisy or distributional head."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.config import ENCODERS, Config
from rainbow_keras.learning.layers import NoisyDense, Tensor, dueling, expected_value, quantile_mean
from rainbow_keras.observations import Field
from rainbow_keras.seeding import draw_seed

LOGITS = "atom_logits"  # the layer whose output C51 learns
QUANTILES = "quantiles"


class Builder:
    """Makes the parts of a network, with every initial weight drawn from one generator."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config = config
        self._rng = rng

    def built_in(self, fields: Sequence[Field]) -> keras.Model:
        inputs = {field.name: self._input(field) for field in fields}
        parts = [self._encode(field, inputs[field.name]) for field in fields]
        features = parts[0] if len(parts) == 1 else layers.Concatenate()(parts)
        structure: Any = inputs
        if not fields[0].path:
            structure = inputs[fields[0].name]
        elif isinstance(fields[0].path[0], int):
            structure = list(inputs.values())
        return keras.Model(structure, self._head(features), name="q_network")

    def on_torso(self, torso: keras.Model) -> keras.Model:
        features = torso.outputs[0]
        if len(features.shape) != 2:
            features = layers.Flatten(name="torso_features")(features)
        return keras.Model(input_structure(torso), self._head(features), name="q_network")

    def dueling_in_place_of_last_layer(self, model: keras.Model) -> keras.Model:
        """What keras-rl does to a whole Q-network when dueling is switched on."""
        streams = layers.Dense(
            1 + self._config.nb_actions, kernel_initializer=self._glorot(), name="streams"
        )(model.layers[-1].input)
        return keras.Model(input_structure(model), self._dueling(streams), name="q_network")

    def _input(self, field: Field) -> Tensor:
        dtype = "int32" if field.categories else "float32"
        if field.image and field.dtype == "uint8":
            dtype = "uint8"
        return keras.Input((self._config.window_length, *field.shape), dtype=dtype, name=field.name)

    def _encode(self, field: Field, window: Tensor) -> Tensor:
        if field.categories:
            window = ops.one_hot(window - field.first_category, field.categories)
        elif field.image:
            window = self._convolve(field, window)
        return layers.Flatten()(window)

    def _convolve(self, field: Field, window: Tensor) -> Tensor:
        # The window's frames become channels.
        if len(field.shape) == 2:
            x = layers.Permute((2, 3, 1))(window)
        else:
            x = layers.Permute((3, 4, 1, 2) if field.channels_first else (2, 3, 1, 4))(window)
            x = layers.Reshape((*x.shape[1:3], x.shape[3] * x.shape[4]))(x)
        scale = 1 / 255 if field.dtype == "uint8" else 1.0
        if self._config.invert_image:
            x = layers.Rescaling(-scale, offset=1.0)(x)
        elif scale != 1:
            x = layers.Rescaling(scale)(x)
        encoder = self._config.image_encoder
        for filters, kernel, stride in ENCODERS[encoder] if isinstance(encoder, str) else encoder:
            padded = encoder == "nature_same" or min(x.shape[1:3]) < kernel
            x = layers.Conv2D(
                filters,
                kernel,
                stride,
                padding="same" if padded else "valid",
                activation="relu",
                kernel_initializer=self._glorot(),
            )(x)
        return x

    def _head(self, features: Tensor) -> Tensor:
        config = self._config
        for index, units in enumerate(config.hidden_layers):
            features = self._hidden(features, units, f"shared_{index}", noisy=False)
        if config.enable_dueling_network:
            value = self._stream(features, 1, "value")
            advantages = self._stream(features, config.nb_actions, "advantage")
            outputs = self._dueling(layers.Concatenate(axis=1, name="streams")([value, advantages]))
        else:
            outputs = self._stream(features, config.nb_actions, "action")
        if config.enable_quantiles:
            mean = layers.Lambda(quantile_mean, (config.nb_actions,), name="quantile_mean")
            return mean(layers.Identity(name=QUANTILES)(outputs))
        if not config.enable_c51:
            return outputs
        return layers.Lambda(
            expected_value,
            output_shape=(config.nb_actions,),
            arguments={"v_min": config.v_min, "v_max": config.v_max},
            name="expected_value",
        )(layers.Identity(name=LOGITS)(outputs))

    def _stream(self, features: Tensor, width: int, name: str) -> Tensor:
        config, noisy = self._config, self._config.enable_noisynet
        hidden = self._hidden(features, config.dense_units, f"{name}_hidden", noisy)
        if not config.distribution_size:
            return self._dense(width, f"{name}_output", noisy)(hidden)
        flat = self._dense(width * config.distribution_size, f"{name}_output", noisy)(hidden)
        return layers.Reshape((width, config.distribution_size), name=f"{name}_atoms")(flat)

    def _dueling(self, streams: Tensor) -> Tensor:
        return layers.Lambda(
            dueling,
            output_shape=(self._config.nb_actions, *streams.shape[2:]),
            arguments={"dueling_type": self._config.dueling_type},
            name="dueling",
        )(streams)

    def _hidden(self, x: Tensor, units: int, name: str, noisy: bool) -> Tensor:
        if not self._config.layer_norm:
            return self._dense(units, name, noisy, "relu")(x)
        x = layers.LayerNormalization(name=f"{name}_norm")(self._dense(units, name, noisy)(x))
        return layers.Activation("relu", name=f"{name}_relu")(x)

    def _dense(self, units: int, name: str, noisy: bool, activation: str | None = None) -> Any:
        if noisy:
            sigma = self._config.noisy_sigma
            return NoisyDense(units, activation, sigma, seed=draw_seed(self._rng), name=name)
        return layers.Dense(units, activation, kernel_initializer=self._glorot(), name=name)

    def _glorot(self) -> Any:
        return keras.initializers.GlorotUniform(draw_seed(self._rng))


def input_structure(model: keras.Model) -> Any:
    """The model's symbolic inputs, nested as it expects to be called."""
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def learned_outputs(model: keras.Model, config: Config) -> keras.Model:
    """The model up to what the loss needs: Q-values, or the distributions behind them."""
    if not config.distribution_size:
        return model
    last = model.get_layer(LOGITS if config.enable_c51 else QUANTILES)
    return keras.Model(model.input, last.output)


def clone(model: keras.Model) -> keras.Model:
    """A model of the same form with its own variables, for the target network."""

    def copy(layer: Any) -> Any:
        # Keras will not rebuild a Python lambda, and with no variables it is safe to share.
        if isinstance(layer, layers.Lambda):
            return layer
        if isinstance(layer, keras.Model) and getattr(layer, "inputs", None):
            return clone(layer)
        return type(layer).from_config(layer.get_config())

    try:
        twin = keras.models.clone_model(model, clone_function=copy)
        twin.set_weights(model.get_weights())
    except (TypeError, ValueError, NotImplementedError) as error:
        raise ValueError(
            "The model cannot be copied for the target network. Give each custom layer a "
            f"get_config() that returns its constructor's arguments. Keras said: {error}"
        ) from error
    return twin
