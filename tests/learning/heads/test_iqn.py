import numpy as np
import pytest
from toys import Counting, OneState, run_export, small_agent, tensor

from rainbow_keras import RainbowAgent
from rainbow_keras.learning.heads.iqn import Fractions
from rainbow_keras.learning.heads.quantiles import quantile_huber
from rainbow_keras.networks.noisy import noise


def test_a_worked_example():
    # Estimates 0 (the quantile at 0.1) and 2 (at 0.6), against samples 0.5 and 5.
    loss = quantile_huber(tensor([[0.5, 5]]), tensor([[0, 2]]), None, tensor([[0.1, 0.6]]))
    np.testing.assert_allclose(loss, [(0.1 * 0.5 + 0.1 * 5 + 0.4 * 1.5 + 0.6 * 3) / 2], rtol=1e-6)


def test_fractions_are_uniform_in_updates_and_evenly_spaced_otherwise():
    layer, features = Fractions(2), tensor(np.ones((500, 3)))
    assert np.array(layer(features))[7].tolist() == [0.25, 0.75]
    with noise("shared", {id(layer): tensor([[0, 1.2816]])}):
        drawn = np.array(layer(features))
    np.testing.assert_allclose(drawn[0], [0.5, 0.9], atol=1e-4)
    np.testing.assert_allclose(np.sort(drawn[:, 0]), np.linspace(0, 1, 500), atol=0.01)


class Spread(OneState):
    """One step, which pays from 0 to 8, evenly."""

    def step(self, action):
        return self.observe(), 8 * self.np_random.random(), True, False, {}


def test_an_agent_learns_a_known_distribution():
    rates = {"learning_rate": 0.01, "final_learning_rate": 1e-4, "learning_rate_steps": 1_600}
    data = {"nb_steps_warmup": 900, "batch_size": 64, "memory_max_size": 2_000, "final_epsilon": 1}
    head = {"enable_iqn": True, "nb_quantiles": 4, "delta_clip": None, "hidden_layers": [16]}
    agent = small_agent(enable_dueling_network=True, **rates | data | head)
    agent.fit(Spread(), 1_600, verbose=0)
    np.testing.assert_allclose(agent.compute_quantiles([np.ones(3)]), [[1, 3, 5, 7]] * 3, atol=0.6)
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)]), 4, atol=0.35)


def test_it_is_one_switch_beside_the_others_and_survives_saving_and_export(tmp_path):
    others = {"enable_noisynet": True, "enable_munchausen": True, "jit_compile": False}
    agent = RainbowAgent.for_env(
        Counting(),
        enable_iqn=True,
        nb_quantiles=4,
        nb_steps_warmup=0,
        batch_size=8,
        seed=0,
        **others,
    )
    agent.fit(Counting(), 30, verbose=0)
    agent.save(tmp_path / "agent")
    window = np.ones((1, 3), "float32")
    expected = agent.compute_q_values(window)
    assert agent.nb_updates and not agent.enable_c51
    assert RainbowAgent.load(tmp_path / "agent").compute_q_values(window) == pytest.approx(expected)
    for path in (tmp_path / "q.keras", tmp_path / "q.tflite"):
        agent.export(path)
        np.testing.assert_allclose(run_export(path, window), expected, atol=1e-4)
