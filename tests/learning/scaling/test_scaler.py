"""Nobody chooses a scale, and the answers still come in the env's units."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from toys import Counting, OneState, batch_of, play, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.learning.target_values import Targets

ONE = np.ones((1, 3), "float32")
HEADS = [{}, {"enable_c51": True}, {"enable_quantiles": True, "nb_quantiles": 4}]


def paying(factor):
    return gym.wrappers.TransformReward(OneState(), lambda reward: factor * reward)


@pytest.mark.parametrize(
    ("head", "reward", "period"),
    [(0, 1e4, 20), (0, -1e-4, 0.1), (1, -1e4, 20), (1, 1e-4, 20), (2, 1e-4, 20)],
)
def test_one_state_reaches_its_true_value_at_any_scale(head, reward, period, tmp_path):
    agent = small_agent(
        scale_returns=True,
        gamma=0.8,
        nb_steps_warmup=20,
        target_model_update=period,
        final_epsilon=1.0,
        learning_rate=0.03,
        final_learning_rate=1e-4,
        learning_rate_steps=None,
        jit_compile=True,
        **HEADS[head],
    )
    agent.fit(paying(reward), 2_000, verbose=0)
    q_values = agent.compute_q_values(ONE)
    np.testing.assert_allclose(q_values, 5 * reward, rtol=0.03)
    if agent.enable_c51:
        atoms, probabilities = agent.compute_distribution(ONE)
        np.testing.assert_allclose(probabilities @ atoms, q_values, rtol=1e-4)

    agent.save(tmp_path / "agent")
    agent.save_weights(tmp_path / "weights")
    agent.export(tmp_path / "q.keras")
    fresh, exported = (
        RainbowAgent(**agent.get_config()),
        keras.saving.load_model(tmp_path / "q.keras"),
    )
    fresh.load_weights(tmp_path / "weights")
    for model in (RainbowAgent.load(tmp_path / "agent").model, fresh.model, exported):
        np.testing.assert_allclose(model(ONE[None])[0], q_values, rtol=1e-4)
    assert all(type(layer).__module__.startswith("keras") for layer in exported.layers)


def moved(learner, ends, target, reward):
    """The new ends of the range after one such target, or None if they stay."""
    target, reward = np.float32([target]), np.float32([reward])
    variable = learner.online.head.scale.range.ends
    variable.assign(ends)
    targets = Targets(target, target[:, None], 1.0, reward, np.float32([0.9]))
    learner.scaler.update_statistics(targets, reward)
    learner.scaler.update_support(progress=0)
    return None if np.array_equal(variable.numpy(), ends) else variable.numpy()


def test_the_range_grows_at_once_but_never_past_what_the_rewards_allow():
    learner = small_agent(scale_returns=True, robust_scaling=False)._learner
    assert moved(learner, [0, 2], target=1.9, reward=1) is None
    np.testing.assert_allclose(moved(learner, [0, 2], target=5, reward=1), [0, 5.5])
    np.testing.assert_allclose(moved(learner, [0, 5.5], target=50, reward=1), [0, 10], rtol=1e-5)


def test_the_range_shrinks_only_after_many_updates_of_the_support():
    learner = small_agent(scale_returns=True, robust_scaling=False)._learner
    moves = [moved(learner, [-10, 0], target=-1, reward=-1) for _ in range(8)]
    assert moves[:7] == [None] * 7
    np.testing.assert_allclose(moves[7], [-1.1 * (1 + 9 * 0.95**8), 0], rtol=1e-5)


@pytest.mark.parametrize("head", [0, 2])
def test_moving_the_range_leaves_plain_outputs_as_they_were(head):
    agent = small_agent(scale_returns=True, enable_dueling_network=True, **HEADS[head])
    agent._learner.update(batch_of(ONE[None], rewards=3))
    before = agent.compute_q_values(ONE)
    agent._learner.online.head.scale.move(np.float32([-50, 900]), np.float32([1, 20]))
    np.testing.assert_allclose(agent.compute_q_values(ONE), before, rtol=1e-4)


def test_moving_c51s_support_keeps_a_distributions_mean_and_spread():
    agent = small_agent(scale_returns=True, enable_c51=True, enable_dueling_network=True)
    head, zero = agent._learner.online.head, 0 * ONE
    typical = np.float32([1, 20])
    head.scale.range.move(np.float32([-10, 10]), typical)
    agent.model.get_layer("value_output").bias.assign(-0.5 * ((head.scale.atoms() - 3) / 2) ** 2)
    for ends in ([-10, 40], [-6, 12]):
        head.scale.move(np.float32(ends), typical)
        atoms, probabilities = agent.compute_distribution(zero)
        np.testing.assert_allclose(probabilities @ atoms, 3, atol=0.05)
        np.testing.assert_allclose(probabilities @ (atoms - 3) ** 2, 4, atol=0.15)


@pytest.mark.parametrize("head", [0, 1])
def test_an_averaged_target_network_moves_its_range_with_the_online_one(head):
    agent = small_agent(
        keras.optimizers.SGD(0.0), scale_returns=True, target_model_update=0.01, **HEADS[head]
    )
    for reward in (1, 50):
        for _ in range(30):
            agent._learner.update(batch_of(ONE[None], rewards=reward))
            np.testing.assert_allclose(
                agent.target_model(ONE[None]), agent.model(ONE[None]), rtol=1e-3
            )
        agent._learner.scaler.update_support(progress=0)
    assert agent._learner.target.head.scale.range.ends[1] == 50


def test_the_first_reward_sets_the_range_however_late_it_comes():
    agent = small_agent(scale_returns=True, enable_c51=True)
    agent._learner.update(batch_of(ONE[None], rewards=0))
    agent._learner.scaler.update_support(0)
    agent._learner.update(batch_of(ONE[None], rewards=-7))
    assert agent.compute_distribution(ONE)[0][[0, -1]] == pytest.approx([-14, 0], abs=1e-4)


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize(("rewards", "first_guess"), [([0, 0, 0, 1], 0), ([1, 1, 1, 1], 1)])
def test_rare_rewards_start_the_values_near_zero(rewards, first_guess, dueling):
    agent = small_agent(scale_returns=True, enable_c51=True, enable_dueling_network=dueling)
    agent._learner.update(batch_of(np.zeros((4, 1, 3), "float32"), rewards=rewards))
    np.testing.assert_allclose(agent.compute_q_values(0 * ONE), first_guess, atol=0.15)


def test_given_ends_stay_as_they_are():
    agent = RainbowAgent.for_env(Counting(), v_max=3, nb_steps_warmup=0, jit_compile=False)
    agent.fit(Counting(), 30, verbose=0)
    assert agent.compute_distribution(ONE)[0][[0, -1]].tolist() == [-100, 3]
    with pytest.raises(ValueError, match="its own v_min"):
        small_agent(scale_returns=True, v_max=3)


@pytest.mark.parametrize("last", ["dense", "lambda"])
def test_a_users_own_model_is_scaled_too(last):
    keras.utils.set_random_seed(0)
    layers = [keras.Input((1, 3)), keras.layers.Flatten(), keras.layers.Dense(3)]
    model = keras.Sequential(layers if last == "dense" else [*layers, keras.layers.Lambda(abs)])
    quick = {"nb_steps_warmup": 20, "train_interval": 1, "target_model_update": 20, "batch_size": 8}
    agent = RainbowAgent.for_env(
        OneState(), model=model, gamma=0.8, learning_rate=0.03, seed=0, **quick
    )
    agent.fit(paying(5_000), 1_500, verbose=0)
    assert agent.compute_q_values(ONE).max() == pytest.approx(25_000, rel=0.03)


def test_a_range_that_grows_step_by_step_keeps_its_new_atoms_within_reach():
    agent = small_agent(scale_returns=True, enable_c51=True)
    scale, typical = agent._learner.online.head.scale, np.float32([1, 20])
    scale.range.move(np.float32([-10, 0]), typical)
    for step in range(1, 4):
        scale.move(np.float32([-10 * 1.1**step, 0]), typical)
    assert agent.compute_distribution(0 * ONE)[1].min() > 1e-5


@pytest.mark.slow
def test_pendulum_is_learned_with_a_target_that_is_copied_often():
    env = gym.make("Pendulum-v1")
    often = {"target_model_update": 20, "train_interval": 2, "nb_steps_warmup": 500}
    agent = RainbowAgent.for_env(env, learning_rate=1e-3, seed=732, **often)
    agent.fit(env, 8_000, verbose=0)
    assert np.mean(play(agent, env, 20)["episode_score"]) > -250
