"""Envs, and the tests within a fit, leave each other alone."""

import gymnasium as gym
import numpy as np
import pytest
from rl.callbacks import Callback
from rl.core import Processor
from toys import Counting, everything_in, play, small_agent

from rainbow_keras.callbacks import Evaluation

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class Change(Processor):
    last = None

    def process_observation(self, observation):
        change = np.zeros(3, "float32") if self.last is None else observation - self.last
        self.last = observation
        return change


def test_a_processors_state_is_one_envs():
    envs = gym.vector.SyncVectorEnv([lambda n=n: Counting([99], name=n) for n in (0, 1_000)])
    agent, evaluation = small_agent(processor=Change()), Evaluation(Counting(name=7), 5, 1)
    agent.fit(envs, 20, callbacks=[evaluation], verbose=0)
    assert everything_in(agent.memory).next_states.tolist() == [[[0, 0, 1]]] * 20


@pytest.mark.parametrize("part", [lambda envs: envs, lambda envs: envs.envs[1]])
def test_a_callback_cannot_test_on_the_training_env(part):
    class Peeking(Callback):
        def on_step_end(self, step, logs=None):
            play(self.model, part(self.env))

    agent, envs = small_agent(), gym.vector.SyncVectorEnv([Counting] * 2)
    with pytest.raises(ValueError, match="second env"):
        agent.fit(envs, 9, callbacks=[Peeking()], verbose=0)
    assert play(agent, envs)["nb_episode_steps"] == [5]
