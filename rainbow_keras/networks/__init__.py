"""The Q-network's layers: encoders, noisy layers and dueling streams."""

from typing import Any

import keras

Tensor = Any
# Saved models find our layers and functions by these registered names, which must never change.
register = keras.saving.register_keras_serializable(package="rainbow_keras")
