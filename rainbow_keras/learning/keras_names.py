"""Importing `NoisyDense` from here registers all our layers with Keras, so saved models load."""

from rainbow_keras.learning import heads
from rainbow_keras.networks import recurrence
from rainbow_keras.networks.noisy import NoisyDense

__all__ = ["NoisyDense", "heads", "recurrence"]
