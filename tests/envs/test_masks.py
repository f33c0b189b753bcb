"""Masks from an `action_masks()` method."""

import gymnasium as gym
import numpy as np
import pytest
from toys import Counting, everything_in, play, small_agent

from rainbow_keras.envs.make import vector_of

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class Strict(Counting):
    def action_masks(self):
        return [action != self.time % 3 for action in range(3)]

    def step(self, action):
        assert self.action_masks()[action]
        return super().step(action)


@pytest.mark.parametrize(
    "make",
    [
        Strict,
        lambda: gym.wrappers.TimeLimit(Strict(), 4),
        lambda: vector_of(Strict, 2, "sync"),
        lambda: gym.vector.SyncVectorEnv([Strict] * 2, autoreset_mode="Disabled"),
    ],
)
def test_the_mask_holds_in_training_tests_and_the_bootstrap(make):
    agent = small_agent()
    agent.fit(make(), 40, verbose=0)
    play(agent, make(), 2)
    batch = everything_in(agent.memory).transitions
    np.testing.assert_equal(
        batch.next_illegal_actions, np.eye(3)[batch.next_state[:, 0, 2].astype(int) % 3]
    )


def test_a_vector_env_that_would_lose_the_last_mask_is_refused():
    with pytest.raises(ValueError, match="NextStep"):
        small_agent().fit(gym.vector.SyncVectorEnv([Strict] * 2, autoreset_mode="SameStep"), 9)
