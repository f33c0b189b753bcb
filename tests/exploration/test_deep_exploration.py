import copy
import runpy

import gymnasium as gym
import numpy as np
import pytest
from toys import ROOT, Counting, OneState, Sampled, play, same_weights, small_agent

from rainbow_keras import RainbowAgent, UCBQPolicy
from rainbow_keras.acting.excursion import Excursion
from rainbow_keras.actions import ActionSpace

DeepSea = runpy.run_path(str(ROOT / "examples" / "rare_rewards.py"))["DeepSea"]
DEEP = {"enable_deep_exploration": True}


def test_it_finds_a_tiny_reward_that_random_play_misses():
    env = gym.wrappers.TransformReward(DeepSea(12), lambda reward: reward / 1_000)
    agent = RainbowAgent.for_env(env, seed=0, train_interval=2, **DEEP)
    scores = agent.fit(env, 6_000, verbose=0).history["episode_score"]
    assert sum(score > 0 for score in scores) > 10  # random play would win once in eight runs
    assert play(agent, env)["episode_score"] == pytest.approx([0.99e-3])


def test_the_q_values_are_of_the_users_reward_alone():
    quick = {"nb_steps_warmup": 10, "target_model_update": 20, "learning_rate": 0.02}
    agent = small_agent(gamma=0.5, **quick, **DEEP)
    agent.fit(OneState(), 400, verbose=0)
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)]), 2, atol=0.05)


def test_a_stored_agent_goes_on_as_the_original_does(tmp_path):
    agent = small_agent(nb_steps_warmup=10, **DEEP)
    agent.fit(Counting(), 30, verbose=0)
    agent.save(tmp_path / "agent")
    envs = []
    agents = [agent, RainbowAgent.load(tmp_path / "agent"), copy.deepcopy(agent)]
    for each in agents:
        envs.append(Counting())
        each.fit(envs[-1], 30, verbose=0)
    assert envs[0].actions == envs[1].actions == envs[2].actions
    explorers = [each._trainer.explorer._learner.online.model for each in agents]
    assert same_weights(*explorers[:2])
    without = RainbowAgent.load(tmp_path / "agent", enable_deep_exploration=False)
    assert without._trainer.explorer is None


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (gym.spaces.Discrete(5), gym.spaces.MultiDiscrete([9, 9])),
        (gym.spaces.Box(0, 255, (20, 20, 1), np.uint8), gym.spaces.Discrete(3)),
        (gym.spaces.Dict(grid=gym.spaces.Box(0, 9, (5, 5, 2))), gym.spaces.Discrete(3)),
    ],
)
def test_it_serves_categories_images_and_grids(observations, actions):
    env = Sampled(observations, actions)
    small = {"batch_size": 4, "nb_steps_warmup": 8, "hidden_layers": [8], "jit_compile": False}
    agent = RainbowAgent.for_env(env, seed=0, train_interval=8, **small, **DEEP)
    agent.fit(env, 80, verbose=0)
    assert agent._trainer.explorer._compiled_values.traces  # it has played
    assert all(map(actions.contains, env.actions))


def test_within_an_episode_the_explorer_tries_another_legal_action():
    class Fixed:
        def takes_episode(self):
            return True

        def values(self, window):
            return np.array([1.5, 1.0, 9.0])

    excursion = Excursion(ActionSpace(3))
    mask = np.array([True, True, False])
    assert [excursion.select(Fixed(), np.zeros(1), mask) for _ in range(4)] == [0, 1, 0, 1]
    assert excursion.select(Fixed(), np.ones(1), None) == 2


def test_recurrence_is_refused():
    with pytest.raises(ValueError, match="cannot remember"):
        small_agent(enable_recurrence=True, **DEEP)


def test_ucb_follows_a_worked_example_and_is_saved(tmp_path):
    policy = UCBQPolicy(c=1.0)
    q_values = np.array([0.5, 0.0])
    # With counts of 3 and 1, the bounds are 0.5 + 0.680 and 1.177. With 4 and 1: 1.134 and 1.269.
    assert [policy.select_action(q_values) for _ in range(6)] == [0, 1, 0, 0, 0, 1]
    small_agent(nb_actions=2, policy=policy).save(tmp_path / "agent")
    assert RainbowAgent.load(tmp_path / "agent").policy.action_counts.tolist() == [4, 2]


def test_only_a_grid_gets_a_shorter_horizon_and_a_given_gamma_is_obeyed():
    env = gym.make("CartPole-v1")
    assert RainbowAgent.for_env(env, enable_deep_exploration=True).gamma == 0.99
    env.observation_space = gym.spaces.Box(0, 1, (5, 5, 2))
    assert RainbowAgent.for_env(env).gamma == 0.99
    assert RainbowAgent.for_env(env, enable_deep_exploration=True).gamma == 0.9
    assert RainbowAgent.for_env(env, enable_deep_exploration=True, gamma=0.999).gamma == 0.999
