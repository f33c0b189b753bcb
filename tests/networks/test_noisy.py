import keras
import numpy as np
import pytest

from rainbow_keras import NoisyDense
from rainbow_keras.networks.noisy import noise


def test_noise_is_off_unless_training_and_sigma_starts_by_fan_in():
    layer, x = NoisyDense(3, seed=0), np.ones((2, 16), "float32")
    np.testing.assert_allclose(layer(x), x @ layer.kernel.numpy() + layer.bias.numpy(), atol=1e-6)
    np.testing.assert_allclose(layer.kernel_sigma, 0.5 / 4)
    np.testing.assert_allclose(layer.bias_sigma, 0.5 / 4)
    assert not np.allclose(layer(x, training=True), layer(x, training=True))


@pytest.mark.parametrize("mode", ["shared", "per_row"])
def test_noise_has_zero_mean_and_the_factorised_variance(mode):
    layer, x = NoisyDense(50, seed=0), np.ones((1, 4), "float32")
    mean = layer(x)
    with noise(mode):
        deviations = np.array([layer(x) - mean for _ in range(300)])
    factor = np.sqrt(2 / np.pi)  # the mean of |N(0, 1)|, which is each factor's variance
    assert abs(deviations.mean()) < 0.02
    assert deviations.var() == pytest.approx(0.25**2 * (4 * factor + 1) * factor, rel=0.2)


def test_the_noise_on_a_kernel_has_rank_one():
    layer, x = NoisyDense(5, use_bias=False, seed=0), np.eye(5, dtype="float32")
    assert np.linalg.matrix_rank(np.array(layer(x, training=True) - layer(x)), tol=1e-5) == 1


def test_it_is_an_ordinary_keras_layer(tmp_path):
    model = keras.Sequential([keras.Input((4,)), NoisyDense(2, "tanh", sigma=0.1, seed=3)])
    model.compile("sgd", "mse", jit_compile=False)
    x = np.ones((4, 4))
    model.train_on_batch(x, np.ones((4, 2)))
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.layers[0].sigma == 0.1
    np.testing.assert_array_equal(loaded(x), model(x))
