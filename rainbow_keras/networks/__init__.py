"""The Q-network's layers: encoders, noisy layers and dueling streams."""

import keras
import numpy as np

from rainbow_keras.backend import Tensor

__all__ = ["Tensor", "assign", "register"]

# Saved models find our layers and functions by these registered names, which must never change.
register = keras.saving.register_keras_serializable(package="rainbow_keras")


def assign(variable: keras.Variable, value: np.ndarray | float) -> None:
    """For what changes often in training: Keras's own `assign` takes as long as two steps."""
    variable.value.assign(np.asarray(value, variable.dtype), read_value=False)
