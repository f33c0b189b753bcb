"""The Q-network up to its head: an encoder or the user's own torso, and hidden layers."""

from collections.abc import Sequence

import keras
from keras import layers

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.encoders import encode, input_for
from rainbow_keras.networks.inputs import ModelInputs, input_structure
from rainbow_keras.networks.layer_norm import LayerNormalization
from rainbow_keras.networks.noisy import NoisyDense
from rainbow_keras.observations import Field
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings.groups import NetworkSettings

_MOST_WEIGHTS = 100_000_000  # in a layer. With its target and Adam's moments, that is 1.6 GB.


class Layers:
    """Makes and applies one network's dense layers, each with the next seed of one generator.

    Attributes:
        latest: the dense layer that was made last, or None before the first.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        self._rng = generator(settings.seed, "weights")
        self._has_layer_norm = settings.layer_norm
        self._observations_are_centred = settings.scale_observations and settings.robust_scaling
        self.latest: keras.layers.Layer = None

    def hidden(self, x: Tensor, units: int, name: str, sigma: float | None = None) -> Tensor:
        """A dense layer and a ReLU, with layer normalisation between them if that is on."""
        if not self._has_layer_norm:
            return self.dense(x, units, name, sigma, "relu")
        x = self.dense(x, units, name, sigma)
        x = LayerNormalization(name=f"{name}_norm")(x)
        return layers.Activation("relu", name=f"{name}_relu")(x)

    def dense(
        self,
        x: Tensor,
        units: int,
        name: str,
        sigma: float | None = None,
        activation: str | None = None,
    ) -> Tensor:
        """One dense layer. Given a `sigma`, it is a noisy one."""
        fan_in = x.shape[-1]
        if fan_in * units > _MOST_WEIGHTS:
            raise ValueError(
                f"The layer {name!r} would join {fan_in:,} inputs to {units:,} outputs, and "
                f"the limit is {_MOST_WEIGHTS:,} weights. Shrink the image, give a large Discrete "
                "observation as its parts, or offer fewer actions."
            )
        if sigma is not None:
            layer = NoisyDense(units, activation, sigma, seed=draw_seed(self._rng), name=name)
        else:
            layer = layers.Dense(
                units,
                activation,
                kernel_initializer=self.initializer(),
                bias_initializer=self._bias_initializer(fan_in, units),
                name=name,
            )
        self.latest = layer
        return layer(x)

    def initializer(self) -> keras.initializers.Initializer:
        """A kernel's initializer, with the next seed."""
        return keras.initializers.GlorotUniform(draw_seed(self._rng))

    def _bias_initializer(self, fan_in: int, fan_out: int) -> keras.initializers.Initializer:
        is_first_layer = self.latest is None
        if not (is_first_layer and self._observations_are_centred):
            return keras.initializers.Zeros()
        # The median observation arrives as all zeros, so with zero biases it would turn no ReLU on.
        # Layer normalisation would also give an observation and twice that the same features.
        bound = (6 / (fan_in + fan_out)) ** 0.5  # Glorot's, as for the kernel
        return keras.initializers.RandomUniform(-bound, bound, draw_seed(self._rng))


def features_of(
    fields: Sequence[Field],
    torso: keras.Model | None,
    settings: NetworkSettings,
    make: Layers,
    extra: Sequence[Tensor] = (),
) -> tuple[ModelInputs, Tensor]:
    """Returns the network's inputs, and the features that its head takes.

    Args:
        fields: the parts of an observation.
        torso: the user's model, in place of the built-in encoders.
        settings: the network's settings.
        make: makes the hidden layers.
        extra: further features, which join the observation's before the hidden layers.
    """
    if torso is None:
        inputs, features = _encode_fields(fields, settings, make)
    else:
        inputs = input_structure(torso)
        features = torso.outputs[0]
    if len(features.shape) != 2:
        features = layers.Flatten(name="torso_features")(features)
    if extra:
        features = layers.Concatenate()([features, *extra])
    for index, units in enumerate(settings.hidden_layers):
        features = make.hidden(features, units, f"shared_{index}")
    return inputs, features


def _encode_fields(
    fields: Sequence[Field], settings: NetworkSettings, make: Layers
) -> tuple[ModelInputs, Tensor]:
    """Makes an input and an encoder for each field, and joins their features."""
    if not fields:
        raise TypeError("input_shape is required, unless you use RainbowAgent.for_env(env).")
    if settings.frame_differences and not any(field.image for field in fields):
        raise ValueError("frame_differences is for images, and the observation holds none.")
    inputs = {field.name: input_for(field, settings) for field in fields}
    parts = [encode(inputs[field.name], field, settings, make.initializer) for field in fields]
    features = parts[0] if len(parts) == 1 else layers.Concatenate()(parts)

    # The model takes one array, a list for a `Tuple`, or a dict for a `Dict`.
    first = fields[0]
    if not first.path:
        return inputs[first.name], features
    if isinstance(first.path[0], int):
        return list(inputs.values()), features
    return inputs, features


def clone(model: keras.Model) -> keras.Model:
    """A copy of a user's model with variables of its own, for the target network."""

    def clone_layer(layer: keras.layers.Layer) -> keras.layers.Layer:
        # Keras will not rebuild a Python lambda. It has no variables, so it is safe to share.
        if isinstance(layer, layers.Lambda):
            return layer
        if isinstance(layer, keras.Model) and getattr(layer, "inputs", None):
            return clone(layer)
        return type(layer).from_config(layer.get_config())

    try:
        copy = keras.models.clone_model(model, clone_function=clone_layer)
        copy.set_weights(model.get_weights())
    except (TypeError, ValueError, NotImplementedError) as error:
        raise ValueError(
            "The model cannot be copied for the target network. Give each custom layer a "
            f"get_config() that returns its constructor's arguments. Keras said: {error}"
        ) from error
    return copy
