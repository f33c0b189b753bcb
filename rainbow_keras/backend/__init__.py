"""Making the update quick on TensorFlow, which no other part of the package imports."""

from typing import TypeAlias

import keras
import tensorflow as tf

# A layer's output is a KerasTensor while a model is built, and a tf.Tensor while it runs.
Tensor: TypeAlias = tf.Tensor | keras.KerasTensor
