import gymnasium as gym
import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Counting, Sampled, play, same_weights, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.networks.normalization import RunningNormalization
from rainbow_keras.networks.standardization import Standardization

LEARNING = {"scale_observations": True, "nb_steps_warmup": 20, "target_model_update": 10}


@settings(max_examples=15)
@given(st.integers(0, 1_000), st.integers(1, 6))
def test_it_keeps_the_mean_and_variance_of_all_that_it_trained_on(seed, nb_batches):
    rng, layer = np.random.default_rng(seed), RunningNormalization()
    batches = rng.normal([50, 0, -3], [0.01, 1e4, 1], (nb_batches, 8, 3)).astype("float32")
    for batch in batches:
        layer(batch, training=True)
        layer(1e3 * batch)
    rows = batches.reshape(-1, 3).astype(float)
    np.testing.assert_allclose(
        layer(batches[0]), (rows[:8] - rows.mean(0)) / rows.std(0), atol=0.01
    )


def test_a_feature_that_was_constant_is_bounded_and_then_scaled():
    layer = RunningNormalization()
    for _ in range(5):
        assert np.abs(layer(np.float32([[0, 50.1]] * 7), training=True)).max() < 0.1
    moving = np.float32([[-1, 49.1], [1, 51.1]])
    assert np.array(layer(moving)).tolist() == [[-5, -5], [5, 5]]
    for _ in range(15):
        layer(moving, training=True)
    np.testing.assert_allclose(layer(moving)[1], np.sqrt(20 / 15), rtol=1e-3)


def adapted(*samples):
    layer = Standardization()
    layer.build((None, 1, samples[0].shape[1]))
    for sample in samples:
        layer.adapt(sample[:, None])
    return layer


@settings(max_examples=15)
@given(st.integers(0, 1_000))
def test_clean_features_get_their_mean_and_deviation_and_outliers_change_little(seed):
    middle, deviation = np.array([50, 0, -3]), np.array([0.01, 1e4, 1])
    samples = np.random.default_rng(seed).normal(middle, deviation, (8, 128, 3))
    clean = adapted(*samples)
    np.testing.assert_allclose((clean.middle.numpy() - middle) / deviation, 0, atol=0.2)
    np.testing.assert_allclose(clean.deviation, deviation, rtol=0.15)
    samples[0, :3] = 1e20
    np.testing.assert_allclose(adapted(*samples).deviation, deviation, rtol=0.5)


def test_a_rare_feature_keeps_its_own_scale_and_far_values_stay_apart():
    sample = np.zeros((200, 2))
    sample[:2, 0] = [3, -3]
    seen = adapted(0 * sample, sample)(np.float32([[[6, 5 + np.e - 1]]]))
    np.testing.assert_allclose(seen, [[[2, 6]]], rtol=1e-5)


def test_units_make_no_difference_to_what_is_learned():
    space, q_values = gym.spaces.Box(-np.inf, np.inf, (3,)), []
    for units, offset in [(1, 0), (np.float32([1e3, 1, 0.01]), 5)]:
        env = gym.wrappers.TransformObservation(
            Sampled(gym.spaces.Box(0, 1, (3,))), lambda x, a=units, b=offset: a * x + b, space
        )
        # With no bootstrap and random actions, nothing depends on the networks' first state.
        agent = small_agent(nb_actions=2, gamma=0, final_epsilon=1, **LEARNING)
        agent.fit(env, 100, verbose=0)
        q_values.append(agent.compute_q_values([units * np.float32([0.2, 0.5, 0.9]) + offset]))
    np.testing.assert_allclose(*q_values, atol=1e-3)


def test_it_is_frozen_in_tests_and_kept_in_every_file(tmp_path):
    agent, window = small_agent(**LEARNING), np.float32([[1, 4, 2]])
    agent.fit(Counting(), 60, verbose=0)
    agent.save(tmp_path / "agent")
    play(agent, Counting(name=500))
    assert same_weights(agent.model, RainbowAgent.load(tmp_path / "agent").model)

    agent.save_weights(tmp_path / "weights")
    agent.export(tmp_path / "plain.keras")
    agent.model.save(tmp_path / "ours.keras")
    fresh = small_agent(**LEARNING)
    fresh.load_weights(tmp_path / "weights")
    plain, ours = (keras.saving.load_model(tmp_path / f"{n}.keras") for n in ("plain", "ours"))
    for model in (fresh.model, plain, ours):
        np.testing.assert_allclose(
            model(window[None])[0], agent.compute_q_values(window), atol=1e-5
        )
    assert Standardization not in map(type, plain.layers)


def test_a_users_own_network_is_refused_rather_than_left_unscaled():
    torso = keras.Sequential([keras.Input((1, 3)), keras.layers.Dense(2)])
    with pytest.raises(ValueError, match="built-in network"):
        small_agent(torso=torso, scale_observations=True)
