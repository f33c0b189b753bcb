import re

import gymnasium as gym
import keras
import numpy as np
import pytest
from toys import Sampled, small_agent

from rainbow_keras import RainbowAgent, TDErrorMemory

VECTOR = gym.spaces.Box(-1, 1, (2,))
SMALL = {"hidden_layers": [4], "dense_units": 4, "nb_atoms": 3, "jit_compile": False}


@pytest.mark.parametrize("enable_recurrence", [False, True])
def test_a_key_may_be_the_name_of_any_of_our_layers(enable_recurrence, tmp_path):
    settings = SMALL | {"enable_recurrence": enable_recurrence}
    usual = RainbowAgent.for_env(Sampled(VECTOR), **settings)
    keys = [layer.name for layer in usual.model.layers if not re.search(r"_\d+$", layer.name)]
    space = gym.spaces.Dict(dict.fromkeys([*keys, "shared_0"], VECTOR))
    agent = RainbowAgent.for_env(Sampled(space), **settings)
    agent.act(space.sample())
    agent.export(tmp_path / "q.keras")
    inputs = keras.models.load_model(tmp_path / "q.keras").inputs
    assert set(space) <= {tensor.name for tensor in inputs}


def test_add_episode_scores_the_td_error_memory_once_for_many_episodes(monkeypatch):
    agent, passes = small_agent(memory_type="td_error"), []
    errors_at = TDErrorMemory.errors_at
    monkeypatch.setattr(TDErrorMemory, "errors_at", lambda *a: passes.append(1) or errors_at(*a))
    for _ in range(20):
        agent.add_episode(np.ones((3, 3)), [0, 1], [5.0, 5.0])
    assert agent.memory.priorities.min() > 1
    assert len(passes) == 1


@pytest.mark.filterwarnings("ignore:No update ran")
def test_fit_prints_a_size_that_counts_the_sequences(capsys):
    env = Sampled(VECTOR)
    agent = RainbowAgent.for_env(env, enable_recurrence=True, **SMALL)
    agent.fit(env, 100)
    printed = re.search(r"takes about ([\d.]+) MB", capsys.readouterr().out)
    assert float(printed[1]) == pytest.approx(agent.memory.nbytes / 1e6, rel=0.2)
