import keras
import numpy as np
import pytest
from toys import Counting, OneState, same_weights, small_agent, targets_for, tensor

from rainbow_keras import RainbowAgent
from rainbow_keras.learning.heads.quantiles import quantile_huber


@pytest.mark.parametrize(
    ("delta", "expected"),
    [
        # Estimates 0 (the quantile at 1/4) and 2 (at 3/4), against samples 0.5 and 5.
        (None, (0.25 * 0.5 + 0.25 * 5 + 0.25 * 1.5 + 0.75 * 3) / 2),
        (1.0, (0.25 * 0.125 + 0.25 * 4.5 + 0.25 * 1.0 + 0.75 * 2.5) / 2),
        (2.0, (0.25 * 0.125 + 0.25 * 8 + 0.25 * 1.125 + 0.75 * 4) / 2 / 2),
    ],
)
def test_a_worked_example(delta, expected):
    loss = quantile_huber(tensor([[0.5, 5]]), tensor([[0, 2]]), delta)
    np.testing.assert_allclose(loss, [expected], rtol=1e-6)


def test_the_true_quantiles_minimise_the_loss():
    samples = tensor([np.arange(0.5, 80)])
    truth = np.array([10.0, 30, 50, 70])
    best = quantile_huber(samples, tensor([truth]), None)
    for shift in [*(2 * np.eye(4)), *(-2 * np.eye(4))]:
        assert quantile_huber(samples, tensor([truth + shift]), None) > best


def test_targets_move_the_chosen_actions_quantiles():
    following, settings = [[0, 1], [2, 4]], {"enable_quantiles": True, "nb_quantiles": 2}
    assert targets_for(None, following, reward=1, discount=0.5, **settings)[1].tolist() == [2, 3]
    assert targets_for(None, following, reward=7, discount=0, **settings)[1].tolist() == [7, 7]


class Gamble(OneState):
    """One step, which pays 40 a quarter of the time and otherwise nothing."""

    def step(self, action):
        return self.observe(), 40.0 * (self.np_random.random() < 0.25), True, False, {}


def test_an_agent_learns_a_known_distribution_with_no_support_given():
    agent = small_agent(
        nb_actions=3,
        enable_quantiles=True,
        nb_quantiles=4,
        delta_clip=None,
        enable_dueling_network=True,
        nb_steps_warmup=400,
        batch_size=64,
        memory_max_size=2_000,
        final_epsilon=1.0,
        learning_rate=0.05,
        final_learning_rate=1e-3,
        learning_rate_steps=1_400,
    )
    agent.fit(Gamble(), 1_400, verbose=0)
    np.testing.assert_allclose(agent.compute_quantiles([np.ones(3)]), [[0, 0, 0, 40]] * 3, atol=1)
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)]), 10, atol=0.5)


def test_it_is_one_switch_and_survives_saving_and_export(tmp_path):
    agent = RainbowAgent.for_env(Counting(), enable_quantiles=True, seed=0)
    assert not agent.enable_c51
    agent.save(tmp_path / "agent")
    assert same_weights(RainbowAgent.load(tmp_path / "agent").model, agent.model)
    agent.export(tmp_path / "q.keras")
    exported = keras.saving.load_model(tmp_path / "q.keras")
    assert not any(isinstance(layer, keras.layers.Lambda) for layer in exported.layers)
    window = np.ones((1, 3), "float32")
    np.testing.assert_allclose(exported(window[None])[0], agent.compute_q_values(window), atol=1e-5)


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="Turn one off"):
        small_agent(enable_quantiles=True, enable_c51=True)
    with pytest.raises(ValueError, match="enable_quantiles=True"):
        small_agent().compute_quantiles([np.ones(3)])
