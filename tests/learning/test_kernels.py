"""Leaving the convolutions to oneDNN changes the speed and nothing else."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from tensorflow.python.util import _pywrap_util_port

from rainbow_keras import RainbowAgent
from rainbow_keras.backend.compiled import uses_onednn
from rainbow_keras.learning.kernels import onednn_is_quicker


class Flicker(gym.Env):
    observation_space = gym.spaces.Box(0, 255, (32, 32), np.uint8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.integers(256, size=(32, 32), dtype=np.uint8), action, False, False, {}


def agent_for(env, **changes):
    random_actions = {"initial_epsilon": 1.0, "final_epsilon": 1.0}
    settings = {"nb_steps_warmup": 16, "batch_size": 4, "hidden_layers": [8], "window_length": 2}
    return RainbowAgent.for_env(env, seed=0, **settings | random_actions | changes)


@pytest.fixture(autouse=True)
def onednn(monkeypatch):
    monkeypatch.setattr(_pywrap_util_port, "IsMklEnabled", lambda: True)


def test_the_split_network_learns_what_the_whole_one_does_and_is_saved_alike(tmp_path):
    split, whole = agent_for(Flicker()), agent_for(Flicker(), jit_compile=False)
    assert split._learner.online._call_model is not split._learner.online.trained_model
    before = split.model.get_weights()
    for agent in (split, whole):
        agent.fit(Flicker(), 40, verbose=0)
    windows = np.random.default_rng(0).integers(256, size=(3, 2, 32, 32), dtype=np.uint8)
    q_values = split._learner.online.q_values(windows)
    np.testing.assert_allclose(q_values, whole._learner.online.q_values(windows), rtol=1e-3)
    np.testing.assert_allclose(q_values, split.model(windows), rtol=1e-4)
    kernels = [
        pair for pair in zip(before, split.model.get_weights(), strict=True) if pair[0].ndim == 4
    ]
    assert len(kernels) == 3
    assert not any(np.array_equal(*pair) for pair in kernels)

    split.save(tmp_path / "a.rainbow")
    loaded = RainbowAgent.load(tmp_path / "a.rainbow")
    np.testing.assert_array_equal(loaded._learner.online.q_values(windows), q_values)
    split.export(tmp_path / "a.keras")
    exported = keras.saving.load_model(tmp_path / "a.keras")
    np.testing.assert_allclose(exported(windows), q_values, rtol=1e-4)


def test_the_variable_counts_only_if_tensorflow_followed_it(monkeypatch):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.setattr(_pywrap_util_port, "IsMklEnabled", lambda: False)
    assert not onednn_is_quicker()
    monkeypatch.undo()
    loaded = uses_onednn()
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0" if loaded else "1")
    assert uses_onednn() == loaded


def test_only_updates_leave_xla():
    online = agent_for(Flicker())._learner.online
    assert not online.jit_compile
    assert all(
        call._jit_compile for call in (online._explore, online._exploit, online._distributions)
    )


def test_other_networks_and_a_users_choice_keep_xla():
    for agent in (
        agent_for(gym.make("CartPole-v1")),
        agent_for(Flicker(), jit_compile=True),
        agent_for(Flicker(), enable_recurrence=True, window_length=1),
    ):
        assert agent._learner.online.jit_compile
