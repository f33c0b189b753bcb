"""The quick forms of layer normalisation and of C51's mean, beside Keras's own."""

import keras
import numpy as np
import pytest
from keras import ops

from rainbow_keras.backend.compiled import GradientTape
from rainbow_keras.learning.heads.c51 import mean_of_softmax
from rainbow_keras.networks.layer_norm import LayerNormalization


def value_and_gradients(function, inputs, weights=()):
    variable = keras.Variable(inputs)
    with GradientTape() as tape:
        value = function(1 * variable)
        loss = ops.sum(ops.sin(value))
    return [value, *tape.gradient(loss, [variable, *weights])]


@pytest.mark.parametrize("shape", [(5, 7), (2, 3, 7)])
def test_layer_normalization_and_its_gradients(shape):
    rng = np.random.default_rng(0)
    inputs = rng.normal(3, 2, shape).astype(np.float32)
    weights = list(rng.normal(size=(2, 7)))
    results = []
    for layer in (LayerNormalization(), keras.layers.LayerNormalization()):
        layer.build(shape)
        layer.set_weights(weights)
        results.append(value_and_gradients(layer, inputs, layer.trainable_variables))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("spread", [1, 1_000])
def test_the_mean_of_a_softmax_and_its_gradient(spread):
    logits = np.random.default_rng(0).normal(0, spread, (4, 3, 11)).astype(np.float32)
    atoms = ops.linspace(-2.0, 5.0, 11)
    ours = value_and_gradients(lambda x: mean_of_softmax(x, atoms), logits)
    plain = value_and_gradients(lambda x: ops.sum(ops.softmax(x) * atoms, axis=-1), logits)
    for one, other in zip(ours, plain, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)
