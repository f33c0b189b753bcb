"""Changing a network's last layers, so that its values stay when their scale moves."""

from collections.abc import Iterator, Sequence

import keras
import numpy as np

from rainbow_keras.backend import Tensor

# What is taken off the logit of an atom that is to have little probability.
_PENALTY = 6.0
# A range that grows step by step takes it off again each time, and an atom with almost no
# probability learns slowly. Growing values would pile up before such atoms, and all look alike. So
# the new atoms of a small step get less of a penalty.
_SMALL_STEP_PENALTY = 2.0


def linear_output_layers(model: keras.Model) -> list[keras.Layer]:
    """A user's last layer, if scaling its weights scales the model's outputs alike.

    Otherwise there is none. The values then move with their scale, until the updates mend them.
    """
    for layer in reversed(model.layers):
        if isinstance(layer, keras.Model):
            return linear_output_layers(layer)
        if getattr(layer, "activation", None) is not keras.activations.linear:
            return []
        if not isinstance(layer, keras.layers.Activation):
            return [layer] if layer.trainable else []
    return []


def rescale(layers: Sequence[keras.Layer], factor: Tensor | float) -> None:
    """Multiplies the outputs of linear layers."""
    for weight in _weights(layers):
        weight.assign(weight * factor)


def move_logits(layers: Sequence[keras.Layer], old: np.ndarray, new: np.ndarray) -> None:
    """Gives each new atom the logit of its place among the old atoms."""
    interpolation = np.array([np.interp(new, old, row) for row in np.eye(len(old))])
    penalty = np.interp(np.ptp(new) / np.ptp(old), [1.25, 2], [_SMALL_STEP_PENALTY, _PENALTY])
    for weight in _weights(layers):
        logits = weight.numpy().reshape(-1, len(old)) @ interpolation
        if weight is layers[0].bias:
            logits -= _penalties(new, old[0], old[-1], penalty)
        weight.assign(logits.reshape(weight.shape))


def favour_zero(layers: Sequence[keras.Layer], atoms: np.ndarray) -> None:
    """Moves most of the probability to the atoms near 0."""
    bias = layers[0].bias
    logits = bias.numpy().reshape(-1, len(atoms)) - _penalties(atoms, 0, 0, _PENALTY)
    bias.assign(logits.ravel())


def _penalties(atoms: np.ndarray, low: float, high: float, penalty: float) -> np.ndarray:
    """What to take off each logit, so that the probability stays between `low` and `high`."""
    gaps = np.gradient(atoms)
    distances = np.abs(atoms - np.clip(atoms, low, high))
    for_being_outside = penalty * np.minimum(distances / gaps, 1)
    # A far atom moves the mean more, so it gets less probability in proportion.
    for_being_far = np.log1p(distances / max(high - low, gaps.min()))
    return for_being_outside + for_being_far


def _weights(layers: Sequence[keras.Layer]) -> Iterator[keras.Variable]:
    for layer in layers:
        yield from layer.weights
