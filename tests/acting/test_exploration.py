"""ez-greedy, and n-step returns that stop at exploration."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from toys import Counting, everything_in, small_agent

from rainbow_keras import EzGreedyQPolicy, Policy

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class Scripted(Policy):
    """Gives (action, repeats) pairs in turn. An action of -1 is the last legal one."""

    def __init__(self, *script):
        self.script = itertools.cycle(script)

    def select_action(self, q_values):
        action, self.nb_repeats = next(self.script)
        return action % len(q_values)


def test_lengths_follow_the_inverse_square_and_greedy_actions_are_not_held():
    policy = small_agent(policy=EzGreedyQPolicy(0.5, max_steps=3)).policy
    draws = np.array([(policy.select_action([0, 1]), policy.nb_repeats) for _ in range(20_000)])
    law = np.array([36, 9, 4]) / 49
    shares = [np.bincount(draws[draws[:, 0] == a, 1]) / len(draws) for a in (0, 1)]
    np.testing.assert_allclose(shares, [law / 4, law / 4 + [0.5, 0, 0]], atol=0.01)


def test_each_env_holds_its_own_action_until_its_episode_ends():
    envs = [Counting([4]), Counting([4])]
    agent = small_agent(policy=Scripted((0, 9), (1, 1), (2, 9), (1, 9), (0, 9)))
    agent.fit(gym.vector.SyncVectorEnv([lambda e=e: e for e in envs]), 10, verbose=0)
    assert [list(env.actions.values()) for env in envs] == [[0, 0, 0, 0, 1], [1, 1, 2, 2, 0]]


def test_a_held_action_is_let_go_when_the_mask_forbids_it():
    class Masked(Counting):
        def info(self):
            return {"action_mask": [self.time > 0, 1, self.time != 2]}

    env = Masked([5])
    small_agent(policy=Scripted((-1, 9))).fit(env, 5, verbose=0)
    assert list(env.actions.values()) == [2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    "schedule",
    [
        {},
        {"exploration_steps": None},
        {"epsilon_decay": "exponential"},
        {"epsilon_schedule": [[0, 1]]},
    ],
)
def test_the_setting_works_with_every_schedule(schedule):
    def share_repeated(max_random_steps):
        env = Counting([600])
        agent = small_agent(final_epsilon=1, max_random_steps=max_random_steps, **schedule)
        agent.fit(env, 600, verbose=0)
        return np.mean(np.diff(list(env.actions.values())) == 0)

    assert share_repeated(1) < 0.4 < 0.6 < share_repeated(100)


@pytest.mark.parametrize(
    ("cut", "is_untrained", "returns", "ends"),
    [
        (True, False, [3, 2, 12, 9, 5], [2, 2]),
        (True, True, [1, 2, 3, 4, 5], [1, 2]),
        (False, True, [6, 9, 12, 9, 5], [3, 4]),
    ],
)
def test_returns_stop_before_an_action_that_is_not_greedy(cut, is_untrained, returns, ends):
    class WorstAtThirdStep(Policy):
        def select_action(self, q_values):
            return np.argmin(q_values) if self.agent.step == 2 else np.argmax(q_values)

    agent = small_agent(
        policy=WorstAtThirdStep(), multireward_steps=3, gamma=1, cut_at_exploration=cut
    )
    agent._trainer.actor.network_is_untrained &= is_untrained
    agent.fit(Counting([5]), 5, verbose=0)
    batch = everything_in(agent.memory)
    assert batch.rewards.tolist() == returns
    assert batch.next_states[:2, 0, 2].tolist() == ends
