import keras
import numpy as np
import pytest
from toys import OneState, small_agent, targets_for, tensor

from rainbow_keras.learning.munchausen import munchausen_bonus

LOG_3 = np.log(3)


def targets(now, following, online=None, **settings):
    """For a reward of 1 and a discount of 0.5."""
    settings = {"enable_munchausen": True, "munchausen_temperature": 0.1} | settings
    return targets_for(online, following, now, reward=1, discount=0.5, **settings)


def test_the_bonus_is_the_scaled_log_policy_and_stops_at_minus_one():
    q_values = tensor([[0, 0.1 * LOG_3], [0, 0.1 * LOG_3], [0, 1e4]])
    bonus = munchausen_bonus(q_values, keras.ops.convert_to_tensor([0, 1, 0]), 0.9, 0.1)
    np.testing.assert_allclose(bonus, [0.09 * np.log(0.25), 0.09 * np.log(0.75), -0.9], rtol=1e-5)


def test_a_worked_target():
    # The soft value of the next state is temperature * log(sum(exp(Q / temperature))).
    expected = 1 + 0.09 * np.log(0.25) + 0.5 * (2 + 0.1 * np.log(4))
    found = targets([0, 0.1 * LOG_3], [2, 2 + 0.1 * LOG_3])[0]
    np.testing.assert_allclose(found, [expected], rtol=1e-6)


def test_with_no_bonus_and_no_temperature_it_is_dqn():
    cold = {"munchausen_alpha": 0, "munchausen_temperature": 1e-6}
    assert targets([0, 1], [4, 6], **cold)[0] == 4
    assert targets([0, 1], [4, 6], online=[1, 0], enable_double_dqn=True, **cold)[0] == 3


def test_a_forbidden_action_has_no_part_in_the_soft_value():
    assert targets([0, 0], [4, 600], forbidden=(0, 1), munchausen_alpha=0)[0] == 3


def test_both_distributions_have_the_mean_of_the_plain_target():
    plain = targets([0.1, 0.2], [0.2, 0.3])[0]
    now, following = [[0, 0.2], [0, 0.4]], [[0, 0.4], [-0.2, 0.8]]
    quantiles = targets(now, following, enable_quantiles=True, nb_quantiles=2)[1]
    np.testing.assert_allclose(np.mean(quantiles), plain, rtol=1e-5)

    def logits(means):  # over the atoms -4 and 4
        return [np.log([(4 - mean) / 8, (4 + mean) / 8]) for mean in means]

    c51 = {"enable_c51": True, "nb_atoms": 2, "v_min": -4, "v_max": 4}
    chances = targets(logits([0.1, 0.2]), logits([0.2, 0.3]), **c51)[1]
    np.testing.assert_allclose(np.array(chances) @ [-4, 4], plain, rtol=1e-5)


def test_an_agent_finds_the_known_fixed_point():
    # Three equal actions: Q = 1 - alpha * tau * log 3 + gamma * (Q + tau * log 3).
    settings = {"munchausen_alpha": 0.2, "munchausen_temperature": 0.8, "gamma": 0.5}
    agent = small_agent(
        enable_munchausen=True,
        nb_steps_warmup=50,
        target_model_update=20,
        final_epsilon=1.0,
        learning_rate=0.02,
        **settings,
    )
    agent.fit(OneState(), 700, verbose=0)
    expected = (1 + (0.5 - 0.2) * 0.8 * LOG_3) / (1 - 0.5)
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)]), expected, atol=0.03)


def test_masks_are_refused_before_the_first_step():
    class Masked(OneState):
        def info(self):
            return {"action_mask": [1, 0, 1]}

    agent = small_agent(enable_munchausen=True)
    with pytest.raises(ValueError, match="enable_munchausen=False"):
        agent.fit(Masked(), 5, verbose=0)
    assert agent.step == 0
