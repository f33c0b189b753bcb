"""`for_env`, untuned, on tiny tasks whose true Q is known."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from quizzes import Corridor, Quiz, q_values, share_right, sign, trained
from toys import play

from rainbow_keras import RainbowAgent

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("size", "fine"),
    [
        (1, -1e4),
        pytest.param(1e-4, -100, marks=slow),
        pytest.param(-1e3, -1e8, marks=slow),
    ],
)
def test_a_heavy_fine_does_not_hide_a_small_difference(size, fine):
    def ask(rng, step):
        observation, pays = sign(rng, step)
        return observation, [size * pays[0], size * pays[1], fine]

    agent = trained(quiz := Quiz(ask), 6_000)
    assert share_right(agent, quiz, 2_000) > 0.95
    assert q_values(agent, 0.5)[2] == pytest.approx(fine, rel=0.05)


@slow
@pytest.mark.parametrize("cost", [1, 1e-4])
def test_a_heavy_fine_leaves_later_values_alone(cost):
    agent = trained(Corridor(cost, fine=1e4 * cost), 8_000)
    found = agent.compute_batch_q_values([[cell] for cell in range(4)])[:, 1]
    np.testing.assert_allclose(found / cost, [-3.94, -2.97, -1.99, -1], rtol=0.15)


def late(new_pays, old_pays=(1, 2)):
    """From step 16,500 of 20,000, half of the questions are of a new kind."""

    def ask(rng, step):
        return ([1], new_pays(rng)) if step >= 16_500 and rng.random() < 0.5 else ([0], old_pays)

    return Quiz(ask)


@slow
@pytest.mark.parametrize(
    ("old", "new"), [((1, 2), (2_000, 1_000)), ((-1, -2), (-900, -300)), ((0, 0), (0.01, 0.03))]
)
def test_rewards_that_come_late_are_learned(old, new):
    agent = trained(late(lambda rng: new, old), 20_000)
    np.testing.assert_allclose(q_values(agent, 1), new, rtol=0.1)
    np.testing.assert_allclose(q_values(agent, 0), old, rtol=0.1, atol=0.002)


def mean_paid(agent, observation, action):
    """What the agent's own data says, since few samples of a rare event are far from its mean."""
    batch = agent.memory.sample(200_000)
    return batch.rewards[(batch.states[:, 0, 0] == observation) & (batch.actions == action)].mean()


@slow
def test_a_late_and_rare_fine_is_avoided():
    agent = trained(late(lambda rng: [1, -1_000 if rng.random() < 0.2 else 2]), 20_000)
    found = q_values(agent, 1)
    np.testing.assert_allclose(found, [1, mean_paid(agent, 1, 1)], rtol=0.3)
    assert found[1] < -50


@pytest.mark.parametrize("constant", [5, pytest.param(0, marks=slow)])
def test_a_rare_prize_counts_by_its_mean_under_a_constant_observation(constant):
    agent = trained(Quiz(lambda rng, step: ([constant], [1, 1_000 * (rng.random() < 0.01)])), 6_000)
    expected = [1, mean_paid(agent, constant, 1)]
    np.testing.assert_allclose(q_values(agent, constant), expected, rtol=0.2)


@pytest.mark.parametrize(
    "is_glitch",
    [lambda rng, step: step == 500, pytest.param(lambda rng, step: step % 30 == 7, marks=slow)],
)
def test_a_glitch_in_a_sensor_does_not_blind_it(is_glitch):
    quiz = Quiz(lambda rng, step: ([1e6], [0, 1]) if is_glitch(rng, step) else sign(rng, step))
    assert share_right(trained(quiz, 5_000), quiz) > 0.95


@slow
@pytest.mark.parametrize(("usual", "unit"), [(0, 1), (300, 0.01)])
def test_the_values_of_a_rare_feature_are_told_apart(usual, unit):
    def ask(rng, step):
        kind = rng.integers(1, 3) * (rng.random() < 0.01)
        return [usual + unit * kind], [float(kind == 1), float(kind == 2)]

    agent = trained(Quiz(ask), 10_000)
    found = [q_values(agent, usual + unit * kind) for kind in range(3)]
    np.testing.assert_allclose(found, [[0, 0], [1, 0], [0, 1]], atol=0.1)


@slow
@pytest.mark.parametrize("cost", [1e-4, 1, 1e4])
def test_munchausen_targets_find_the_same_policy_at_any_scale(cost):
    agent = trained(Corridor(cost), 6_000, enable_munchausen=True)
    assert play(agent, Corridor(1))["episode_score"] == [-4]


def test_logged_random_play_gives_the_values_of_the_best_play():
    """From 0, action 0 ends with 0.6, and action 1 leads to 1, which pays [1, -1]."""
    env, rng = Quiz(lambda rng, step: (0, [0, 0]), Discrete(2)), np.random.default_rng(0)
    agent = RainbowAgent.for_env(env, seed=0)
    for first, second in rng.integers(2, size=(600, 2)):
        episode = ([0, 1, 1], [1, second], [0, 1 - 2 * second]) if first else ([0, 0], [0], [0.6])
        agent.add_episode(*episode)
    agent.fit(None, 2_400, verbose=0)
    lesser, best = agent.compute_q_values([0])
    assert best == pytest.approx(0.99, abs=0.05)
    assert lesser < 0.65  # learning from logs may lower all but the best action's value


@slow
def test_the_last_row_of_a_table_is_read():
    def ask(rng, step):
        table = rng.normal(size=(30, 16))
        table[-1, 3] = 3 * (answer := rng.choice([-1, 1]))
        return table, [float(answer < 0), float(answer > 0)]

    quiz = Quiz(ask, Box(-9, 9, (30, 16)))
    assert share_right(trained(quiz, 6_000), quiz) > 0.95


@slow
@pytest.mark.parametrize("shape", [(20, 20, 1), (34, 34)])
def test_bytes_of_0_and_1_are_seen(shape):
    def ask(rng, step):
        board, (row, column) = np.zeros(shape), rng.integers(shape[0], size=2)
        board[row, column] = 1
        return board, [float(row < shape[0] / 2), float(row >= shape[0] / 2)]

    quiz = Quiz(ask, Box(0, 1, shape, np.uint8))
    assert share_right(trained(quiz, 8_000), quiz) > 0.95
