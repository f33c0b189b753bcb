import keras
import numpy as np

from rainbow_keras import RainbowAgent


def encoder(*frame, window_length):
    images = {"enable_image_layer": True, "image_encoder": "impala", "seed": 0}
    agent = RainbowAgent(input_shape=frame, window_length=window_length, nb_actions=2, **images)
    flatten = next(x for x in agent.layers if isinstance(x, keras.layers.Flatten))
    return keras.Model(agent.model.input, flatten.input)


def test_it_has_the_papers_size():
    model = encoder(84, 84, window_length=4)
    stages = [(4, 16), (16, 32), (32, 32)]
    assert model.count_params() == sum(9 * i * o + o + 4 * (9 * o * o + o) for i, o in stages)
    assert model.output.shape[1:] == (11, 11, 32)


def test_it_equals_a_naive_twin():
    model, x = encoder(7, 7, window_length=1), np.random.default_rng(0).random((7, 7, 1))
    found = model(x[None, None, ..., 0])[0]
    kernels = iter(model.get_weights()[::2])  # the biases start at 0

    def patches(x, stride, fill):
        before = len(x) % 2 if stride == 2 else 1  # as "same" padding does
        padded = np.pad(x, [(before, 1), (before, 1), (0, 0)], constant_values=fill)
        return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))[::stride, ::stride]

    def convolve(x):
        return np.einsum("rcihw,hwio->rco", patches(x, 1, 0), next(kernels))

    for _ in range(3):
        x = patches(convolve(x), 2, -np.inf).max(axis=(3, 4))
        for _ in range(2):
            x = x + convolve(convolve(x.clip(0)).clip(0))
    np.testing.assert_allclose(found, x.clip(0), atol=1e-5)
