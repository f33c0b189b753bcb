"""The Q-network up to its head: an encoder or the user's own torso, and hidden layers."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.encoders import encode, input_for
from rainbow_keras.networks.inputs import input_structure
from rainbow_keras.networks.noisy import NoisyDense
from rainbow_keras.observations import Field
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings.groups import NetworkSettings

_MOST_WEIGHTS = 100_000_000  # in a layer. With its target and Adam's moments, that is 1.6 GB.


class Layers:
    """Makes one network's layers, each with the next seed. Given a `sigma`, they are noisy."""

    def __init__(self, settings: NetworkSettings) -> None:
        self._rng, self._layer_norm = generator(settings.seed, "weights"), settings.layer_norm
        self._is_centred = settings.scale_observations and settings.robust_scaling
        self.latest: Any = None

    def hidden(self, x: Tensor, units: int, name: str, sigma: float | None = None) -> Tensor:
        if not self._layer_norm:
            return self.dense(x, units, name, sigma, "relu")
        x = layers.LayerNormalization(name=f"{name}_norm")(self.dense(x, units, name, sigma))
        return layers.Activation("relu", name=f"{name}_relu")(x)

    def dense(
        self, x: Tensor, units: int, name: str, sigma: float | None = None, activation: Any = None
    ) -> Tensor:
        if x.shape[-1] * units > _MOST_WEIGHTS:
            raise ValueError(
                f"The layer {name!r} would join {x.shape[-1]:,} inputs to {units:,} outputs, and "
                f"the limit is {_MOST_WEIGHTS:,} weights. Shrink the image, give a large Discrete "
                "observation as its parts, or offer fewer actions."
            )
        if sigma is not None:
            layer = NoisyDense(units, activation, sigma, seed=draw_seed(self._rng), name=name)
        else:
            starts = {"kernel_initializer": self.initializer()}
            # The usual observation is now 0. Without biases it would reach no ReLU, and layer
            # normalisation would hide the difference between an observation and twice it.
            if self._is_centred and self.latest is None:
                bound, seed = (6 / (x.shape[-1] + units)) ** 0.5, draw_seed(self._rng)
                starts["bias_initializer"] = keras.initializers.RandomUniform(-bound, bound, seed)
            layer = layers.Dense(units, activation, **starts, name=name)
        self.latest = layer
        return layer(x)

    def initializer(self) -> keras.initializers.Initializer:
        return keras.initializers.GlorotUniform(draw_seed(self._rng))


def features_of(
    fields: Sequence[Field],
    torso: keras.Model | None,
    settings: NetworkSettings,
    make: Layers,
    extra: Sequence[Tensor] = (),
) -> tuple[Any, Tensor]:
    """The network's inputs, and the features that its head takes. `extra` ones join them."""
    if torso is None:
        inputs, features = _encoded(fields, settings, make)
    else:
        inputs, features = input_structure(torso), torso.outputs[0]
    if len(features.shape) != 2:
        features = layers.Flatten(name="torso_features")(features)
    features = layers.Concatenate()([features, *extra]) if extra else features
    for index, units in enumerate(settings.hidden_layers):
        features = make.hidden(features, units, f"shared_{index}")
    return inputs, features


def _encoded(fields: Sequence[Field], settings: NetworkSettings, make: Layers) -> tuple[Any, Any]:
    if not fields:
        raise TypeError("input_shape is required, unless you use RainbowAgent.for_env(env).")
    if settings.frame_differences and not any(field.image for field in fields):
        raise ValueError("frame_differences is for images, and the observation holds none.")
    inputs = {field.name: input_for(field, settings) for field in fields}
    parts = [encode(inputs[field.name], field, settings, make.initializer) for field in fields]
    if not fields[0].path:
        return inputs[fields[0].name], parts[0]
    features = parts[0] if len(parts) == 1 else layers.Concatenate()(parts)
    return list(inputs.values()) if isinstance(fields[0].path[0], int) else inputs, features


def clone(model: keras.Model) -> keras.Model:
    """A user's model with variables of its own, for the target network."""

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
