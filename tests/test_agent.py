import gc
import json
import logging
import warnings
import weakref

import gymnasium as gym
import keras
import numpy as np
import pytest
import rl.core
from toys import Counting, OneState, play, same_weights, small_agent

from rainbow_keras import PendulumProcessorForDQN, PERRankBaseMemory, RainbowAgent
from rainbow_keras.experiments import PRESETS

ALL_COLOURS = {
    "enable_double_dqn": True,
    "enable_dueling_network": True,
    "enable_noisynet": True,
    "enable_c51": True,
    "multireward_steps": 3,
    "memory_type": "per_proportional",
    "per_enable_is": True,
}


class OneAction(OneState):
    action_space = gym.spaces.Discrete(1)


def test_the_articles_script(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    env, processor = gym.make("Pendulum-v1"), PendulumProcessorForDQN(enable_image=False)
    args = PRESETS["pendulum-vector"].settings | {"processor": processor}
    args["dence_units_num"] = args.pop("dense_units")
    assert len(args) == 25
    agent = RainbowAgent(**args, seed=0)
    agent.compile(optimizer=keras.optimizers.Adam())
    agent.model.summary()
    history = agent.fit(env, nb_steps=600, visualize=False, verbose=1).history
    processor.mode = "test"
    with warnings.catch_warnings(action="ignore"):
        test = agent.test(env, nb_episodes=2, visualize=True).history

    assert isinstance(agent, rl.core.Agent)
    assert "dueling (Lambda)" in capsys.readouterr().out
    assert history["nb_steps"] == [200, 400, 600]
    np.testing.assert_allclose(
        history["episode_reward"], 200 + np.divide(history["episode_score"], 11)
    )
    assert test["episode_reward"] == test["episode_score"]
    assert (len(agent.memory), agent.nb_updates) == (600, 399)
    assert agent.epsilon == pytest.approx(1 - 0.9 * 600 / 5_000)
    assert agent.compute_q_values(np.zeros((1, 3))).shape == (5,)


@pytest.mark.parametrize(
    ("env", "limit", "settings", "expected"),
    [
        (OneState([5]), None, {}, 10),
        (OneState([99]), 5, {"multireward_steps": 3, "memory_type": "per_rankbase"}, 10),
        (OneState([5]), None, ALL_COLOURS | {"v_min": 0, "v_max": 20}, 10),
        # One step in five ends the episode: Q = 1 + 0.9 * 0.8 * Q.
        (OneAction([5], terminates=True), None, {"delta_clip": None, "nb_actions": 1}, 1 / 0.28),
    ],
)
def test_one_state_reaches_its_true_value(env, limit, settings, expected):
    agent = small_agent(
        gamma=0.9,
        nb_steps_warmup=20,
        batch_size=64,
        target_model_update=15,
        learning_rate=0.02,
        final_learning_rate=0.0,
        learning_rate_steps=1_500,
        jit_compile=True,
        **settings,
    )
    agent.fit(env, 1_500, verbose=0, nb_max_episode_steps=limit)
    assert agent.compute_q_values(np.ones((1, 3))).max() == pytest.approx(expected, rel=0.07)


def test_the_target_network_is_copied_on_its_period():
    agent = small_agent(nb_steps_warmup=0, target_model_update=20)
    agent.fit(Counting(), 19, verbose=0)
    assert not same_weights(agent.model, agent.target_model)
    agent.fit(Counting(), 1, verbose=0)
    assert same_weights(agent.model, agent.target_model)


@pytest.mark.parametrize("settings", [{"memory_type": "per_greedy"}, ALL_COLOURS])
def test_one_seed_governs_all_chance(settings):
    def run(seed):
        agent = small_agent(
            input_shape=(4,), nb_actions=2, nb_steps_warmup=10, seed=seed, **settings
        )
        history = agent.fit(gym.make("CartPole-v1"), 120, verbose=0, nb_max_start_steps=3)
        return agent, history.history

    first, history = run(None)
    again, other = run(first.get_config()["seed"]), run(1)
    assert again[1] == history != other[1]
    assert same_weights(first.model, again[0].model)
    assert len(set(first.memory.priorities)) > 10


def test_a_narrow_c51_support_gets_one_warning_and_a_wide_one_none():
    for v_max, nb_warnings in [(10, 1), (100, 0)]:
        agent = small_agent(
            keras.optimizers.Adam(0.02),
            input_shape=(4,),
            nb_actions=2,
            nb_steps_warmup=10,
            target_model_update=10,
            v_min=-v_max,
            v_max=v_max,
            **ALL_COLOURS,
        )
        with warnings.catch_warnings(record=True, action="always") as caught:
            agent.fit(gym.make("CartPole-v1"), 400, verbose=0)
        messages = [str(w.message) for w in caught if "C51" in str(w.message)]
        assert len(messages) == nb_warnings
        assert all("% of" in text and "v_min=-10 and v_max=10" in text for text in messages)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"procesor": None}, "Did you mean 'processor'"),
        ({"memory_type": "per_rank"}, "Did you mean 'per_rankbase'"),
        ({"gamma": 1.5}, r"gamma must be a number in \[0, 1\]; got 1.5"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"batch_size": 0}, "at least 1; got 0"),
        ({"batch_size": 2.5}, "whole number"),
        ({"enable_c51": "no"}, "True or False"),
        ({"memory_max_size": 4}, "below batch_size=8"),
        ({"memory": PERRankBaseMemory(4)}, "below batch_size=8"),
        ({"dence_units_num": 9}, "give only one"),
        ({"epsilon_schedule": [[5, 1], [5, 0]]}, "must rise"),
        ({"image_encoder": [[16, 8]]}, "filters, kernel size, stride"),
        ({"v_min": 10}, "below v_max"),
        ({"target_model_update": 2.5}, "soft rate"),
        ({"per_eviction": "lowest"}, "per_greedy"),
        ({"enable_image_layer": True}, "height, width"),
        ({"input_shape": None}, "input_shape is required"),
        ({"processor": PendulumProcessorForDQN}, "instance"),
    ],
)
def test_bad_arguments_are_refused_at_once(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        small_agent(**settings)


def test_settings_can_be_read_but_not_changed_to_no_effect():
    agent = small_agent(gamma=0.5)
    assert (agent.gamma, agent.nb_actions) == (0.5, 3)
    with pytest.raises(AttributeError, match="gamma is fixed"):
        agent.gamma = 0.9


def test_an_epsilon_schedule_joins_its_points():
    agent = small_agent(epsilon_schedule=[[10, 1], [20, 0.2], [120, 0.1]])
    for step, epsilon in [(0, 1), (15, 0.6), (70, 0.15), (999, 0.1)]:
        agent.step = step
        assert agent.epsilon == pytest.approx(epsilon)


def test_training_needs_compile():
    with pytest.raises(RuntimeError, match=r"compile\(\)"):
        RainbowAgent(input_shape=(3,), nb_actions=3).fit(Counting(), 1)


def test_get_config_rebuilds_the_agent():
    memory = PERRankBaseMemory(99, 0.7, law="linear", eviction="lowest")
    agent = small_agent(memory=memory, nb_actions=np.int64(3), **ALL_COLOURS)
    twin = RainbowAgent(**json.loads(json.dumps(agent.get_config())))
    assert agent.memory is memory
    assert twin.memory.get_config() == memory.get_config()
    assert same_weights(twin.model, agent.model)


def test_a_memory_beyond_ram_is_refused_before_the_first_step():
    env = Counting()
    with pytest.raises(MemoryError, match=r"GB when full.*would fit"):
        small_agent(memory_max_size=10**13, memory_type="per_rankbase").fit(env, 10)
    assert not env.actions


@pytest.mark.filterwarnings("ignore:No update ran")
def test_fit_says_that_it_skips_an_overridden_forward():
    class Mine(RainbowAgent):
        def forward(self, observation):
            return 0

    agent = Mine(input_shape=(3,), nb_actions=3)
    agent.compile()
    with pytest.warns(UserWarning, match="does not call your forward"):
        agent.fit(Counting(), 1, verbose=0)


def test_many_agents_neither_retrace_nor_stay_alive(caplog):
    alive = []
    with caplog.at_level(logging.WARNING):
        for _ in range(20):
            agent = small_agent()
            play(agent, Counting(), 2)
            alive.append(weakref.ref(agent._learner))
    del agent
    gc.collect()
    assert "retracing" not in caplog.text
    assert not any(reference() for reference in alive)


def test_a_long_run_compiles_nothing_new():
    agent = small_agent(nb_steps_warmup=10, target_model_update=10, memory_max_size=30)
    env = gym.vector.SyncVectorEnv([lambda n=n: Counting([n]) for n in (2, 3, 7)])
    agent.fit(env, 100, verbose=0)
    functions = (
        agent._learner._fused._compiled,
        agent._learner.online._explore,
        agent._learner.sync_target,
    )
    traces = [list(function.traces) for function in functions]
    agent.fit(env, 400, verbose=0)
    assert [list(function.traces) for function in functions] == traces
    assert len(agent.memory._storage.pool) < 60


@pytest.mark.slow
@pytest.mark.parametrize(("env_id", "least"), [("CartPole-v1", 475), ("Acrobot-v1", -95)])
def test_for_env_solves(env_id, least):
    env = gym.make(env_id)
    agent = RainbowAgent.for_env(env, seed=0)
    agent.fit(env, 50_000, verbose=0)
    assert np.mean(play(agent, env, 100, seed=1000)["episode_score"]) >= least
