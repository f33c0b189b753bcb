import numpy as np
import pytest
from toys import OneState, small_agent, targets_for

LOG_3 = np.log(3)


def targets(now, following, online=None, **settings):
    """For a reward of 1 and a discount of 0.5."""
    settings = {"enable_munchausen": True, "munchausen_temperature": 0.1} | settings
    return targets_for(online, following, now, reward=1, discount=0.5, **settings)


def test_the_bonus_is_the_scaled_log_policy_and_stops_at_minus_one():
    settings = {"enable_munchausen": True, "munchausen_temperature": 0.1, "discount": 0}
    for best, action, bonus in [(LOG_3, 0, np.log(0.25)), (LOG_3, 1, np.log(0.75)), (1e5, 0, -10)]:
        found, _ = targets_for(None, [0, 0], [0, 0.1 * best], action, **settings)
        assert found == pytest.approx(0.09 * bonus, rel=1e-5)


def test_a_worked_target():
    # The soft value of the next state is temperature * log(sum(exp(Q / temperature))).
    expected = 1 + 0.09 * np.log(0.25) + 0.5 * (2 + 0.1 * np.log(4))
    found = targets([0, 0.1 * LOG_3], [2, 2 + 0.1 * LOG_3])[0]
    np.testing.assert_allclose(found, [expected], rtol=1e-6)


def test_with_no_bonus_and_no_temperature_it_is_dqn():
    cold = {"munchausen_alpha": 0, "munchausen_temperature": 1e-6}
    assert targets([0, 1], [4, 6], **cold)[0] == 4
    assert targets([0, 1], [4, 6], online=[1, 0], enable_double_dqn=True, **cold)[0] == 3


def test_a_forbidden_action_has_no_part_in_the_soft_value_or_the_bonus():
    assert targets([0, 900], [4, 600], forbidden=(0, 1))[0] == 3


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


class Masked(OneState):
    def info(self):
        return {"action_mask": [1, 0, 1]}


@pytest.mark.parametrize(("env", "legal"), [(OneState, [0, 1, 2]), (Masked, [0, 2])])
def test_an_agent_finds_the_known_fixed_point(env, legal):
    # With n equal actions, Q = 1 - alpha * tau * log n + gamma * (Q + tau * log n).
    settings = {"munchausen_alpha": 0.2, "munchausen_temperature": 0.8, "gamma": 0.5}
    agent = small_agent(
        enable_munchausen=True,
        nb_steps_warmup=50,
        target_model_update=20,
        final_epsilon=1.0,
        learning_rate=0.02,
        **settings,
    )
    agent.fit(env(), 700, verbose=0)
    expected = (1 + (0.5 - 0.2) * 0.8 * np.log(len(legal))) / (1 - 0.5)
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)])[legal], expected, atol=0.03)
