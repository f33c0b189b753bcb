"""The Q-network: an encoder or the user's own model, hidden layers, streams, and a head."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import layers

from rainbow_keras.config import Config
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.dueling import join_streams
from rainbow_keras.networks.encoders import encode
from rainbow_keras.networks.inputs import check_q_output, input_structure
from rainbow_keras.networks.noisy import NoisyDense
from rainbow_keras.observations import Field
from rainbow_keras.seeding import draw_seed, generator


class Builder:
    """Makes a network with `size` outputs per action (0 for one), which `head` makes Q-values."""

    def __init__(self, config: Config, size: int, head: Callable[[Tensor], Tensor]) -> None:
        self._config, self._size, self._head = config, size, head
        self._rng = generator(config.seed, "weights")

    def built_in(self, fields: Sequence[Field]) -> keras.Model:
        if not fields:
            raise TypeError("input_shape is required, unless you use RainbowAgent.for_env(env).")
        if self._config.frame_differences and not any(field.image for field in fields):
            raise ValueError("frame_differences is for images, and the observation holds none.")
        inputs = {field.name: self._input(field) for field in fields}
        parts = [encode(inputs[f.name], f, self._config, self._glorot) for f in fields]
        features = parts[0] if len(parts) == 1 else layers.Concatenate()(parts)
        structure: Any = inputs
        if not fields[0].path:
            structure = inputs[fields[0].name]
        elif isinstance(fields[0].path[0], int):
            structure = list(inputs.values())
        return keras.Model(structure, self._q_values(features), name="q_network")

    def on_torso(self, torso: keras.Model) -> keras.Model:
        features = torso.outputs[0]
        if len(features.shape) != 2:
            features = layers.Flatten(name="torso_features")(features)
        return keras.Model(input_structure(torso), self._q_values(features), name="q_network")

    def from_whole(self, model: keras.Model) -> keras.Model:
        """The user's Q-network. As in keras-rl, dueling replaces its last layer."""
        config = self._config
        if config.enable_noisynet or self._size:
            raise ValueError(
                "enable_noisynet, enable_c51 and enable_quantiles need our head. Leave the output "
                "layer off your model, and pass it as torso= in place of model=."
            )
        if config.scale_returns:
            raise ValueError("scale_returns needs our head. Pass your model as torso=.")
        check_q_output(model, config.nb_actions, config.window_length)
        if not config.enable_dueling_network:
            return model
        streams = self._dense(1 + config.nb_actions, "streams", False)(model.layers[-1].input)
        q_values = join_streams(streams, config.dueling_type)
        return keras.Model(input_structure(model), q_values, name="q_network")

    def _input(self, field: Field) -> Tensor:
        dtype = "int32" if field.categories else "float32"
        if field.image and field.dtype == "uint8":
            dtype = "uint8"
        return keras.Input((self._config.window_length, *field.shape), dtype=dtype, name=field.name)

    def _q_values(self, features: Tensor) -> Tensor:
        config = self._config
        for index, units in enumerate(config.hidden_layers):
            features = self._hidden(features, units, f"shared_{index}", noisy=False)
        if not config.enable_dueling_network:
            return self._head(self._stream(features, config.nb_actions, "action"))
        value = self._stream(features, 1, "value")
        advantages = self._stream(features, config.nb_actions, "advantage")
        streams = layers.Concatenate(axis=1, name="streams")([value, advantages])
        return self._head(join_streams(streams, config.dueling_type))

    def _stream(self, features: Tensor, width: int, name: str) -> Tensor:
        config, noisy = self._config, self._config.enable_noisynet
        hidden = self._hidden(features, config.dense_units, f"{name}_hidden", noisy)
        if not self._size:
            return self._dense(width, f"{name}_output", noisy)(hidden)
        flat = self._dense(width * self._size, f"{name}_output", noisy)(hidden)
        return layers.Reshape((width, self._size), name=f"{name}_atoms")(flat)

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
