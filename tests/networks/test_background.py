import keras
import numpy as np
import pytest
from gymnasium.spaces import Box
from quizzes import Quiz, share_right, trained
from toys import Sampled, batch_of, run_export

from rainbow_keras import RainbowAgent

PATTERN = np.random.default_rng(0).integers(150, 240, (32, 32))


def with_piece(place, contrast=6):
    picture = PATTERN.copy()
    picture[place, place] += contrast
    return picture


def seen_by(agent, window):
    first = next(x for x in agent.layers if isinstance(x, keras.layers.Conv2D))
    return np.array(keras.Model(agent.model.input, first.input)(np.array([window])))[0, :32, :32]


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 1), (np.float32, 1 / 255)])
def test_the_network_sees_only_the_piece_and_its_motion(dtype, unit):
    agent = RainbowAgent.for_env(Sampled(Box(0, 255 * unit, (32, 32), dtype)), window_length=2)
    agent._learner.online.adapt_to(batch_of([[unit * with_piece(i)] * 2 for i in range(32)]))
    expected = np.zeros((32, 32, 2))
    expected[3, 3], expected[4, 4] = [-1, 0], [1, 1]
    window = (unit * np.array([with_piece(3), with_piece(4)])).astype(dtype)
    np.testing.assert_allclose(seen_by(agent, window), expected, atol=1e-3)


def test_the_articles_float_images_are_measured_as_the_network_gets_them():
    images = {"enable_image_layer": True, "remove_background": True, "nb_steps_warmup": 40}
    agent = RainbowAgent(input_shape=(32, 32), nb_actions=2, jit_compile=False, seed=0, **images)
    agent.compile()
    ask = lambda rng, step: (with_piece(rng.integers(32)) / 255, [0, 0])  # noqa: E731
    agent.fit(Quiz(ask, Box(0, 1, (32, 32))), 42, verbose=0)
    assert seen_by(agent, [with_piece(5) / 255]).sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("suffix", [".keras", ".tflite"])
def test_an_export_keeps_the_background(tmp_path, suffix):
    agent = RainbowAgent.for_env(Sampled(Box(0, 255, (32, 32), np.uint8)), window_length=2, seed=0)
    agent._learner.online.adapt_to(batch_of([[with_piece(i)] * 2 for i in range(32)]))
    agent._learner.scaler.before_update(np.ones(2))
    agent.export(path := tmp_path / f"q{suffix}")
    window = np.array([with_piece(3), with_piece(4)], np.uint8)
    np.testing.assert_allclose(run_export(path, window), agent.compute_q_values(window), atol=1e-4)


@pytest.mark.slow
def test_a_faint_piece_on_a_bright_pattern_is_learned():
    def ask(rng, step):
        return with_piece(place := rng.integers(32)), [float(place < 16), float(place >= 16)]

    quiz = Quiz(ask, Box(0, 255, (32, 32), np.uint8))
    assert share_right(trained(quiz, 5_000), quiz) > 0.95
