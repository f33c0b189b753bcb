"""`fit` and loops written by hand share one way into memory."""

import gymnasium as gym
import numpy as np
import pytest
from rl.callbacks import Callback
from toys import Counting, everything_in, play, same_weights, small_agent

from rainbow_keras import RainbowAgent

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


@pytest.mark.parametrize(("extra_call", "resets"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("counts_steps", [True, False])
def test_a_hand_written_loop_learns_as_fit_does(extra_call, resets, counts_steps):
    settings = {"multireward_steps": 2, "nb_steps_warmup": 0, "batch_size": 20, "window_length": 2}
    agent, env = small_agent(**settings), Counting([3, 1, 4], terminates=True)
    agent.training = True
    for _ in range(9):
        if resets:
            agent.reset_states()
        observation, done = env.reset()[0], False
        while not done:
            observation, reward, done, _, _ = env.step(agent.forward(observation))
            assert len(agent.backward(reward, terminal=done)) == len(agent.metrics_names)
            if counts_steps:
                agent.step += 1
        if extra_call:
            agent.forward(observation)
            agent.backward(0.0, terminal=False)

    twin = small_agent(**settings)
    twin.fit(Counting([3, 1, 4], terminates=True), 24, verbose=0)
    ours, theirs = everything_in(agent.memory), everything_in(twin.memory)
    assert agent.step == 24
    assert agent.nb_updates > 0
    for name in ("states", "rewards", "discounts"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("dummy_call", [True, False])
def test_a_first_reward_of_zero_is_stored_and_the_dummy_call_is_not(dummy_call):
    agent = small_agent()
    agent.training = True
    for name in range(3):
        for time, reward in enumerate([0, 0, 1]):
            agent.forward([1, name, time])
            agent.backward(reward, terminal=reward == 1)
        if dummy_call:
            agent.forward([1, name, 3])
            agent.backward(0.0, terminal=False)
            agent.reset_states()
    batch = everything_in(agent.memory)
    assert batch.rewards.tolist() == [0, 0, 1] * 3
    assert batch.states[:, 0, 2].tolist() == [0, 1, 2] * 3
    assert agent.step == 9


def test_without_reset_states_every_call_is_a_step():
    agent = small_agent()
    agent.training = True
    for episode in range(20):
        for time, reward in enumerate([episode == 0, 0, 1]):
            agent.forward([1, episode, time])
            agent.backward(float(reward), terminal=time == 2)
    assert everything_in(agent.memory).states[:, 0, 2].tolist() == [0, 1, 2] * 20
    assert agent.step == 60


def test_backward_clips_as_fit_does():
    agent = small_agent(clip_rewards=True)
    agent.training = True
    for terminal in (False, True):
        agent.forward(np.ones(3))
        agent.backward(5.0, terminal)
    assert everything_in(agent.memory).rewards.tolist() == [1, 1]


@pytest.mark.parametrize("call", ["act", "forward"])
def test_a_callback_that_acts_leaves_the_run_alone(call):
    class Curious(Callback):
        def on_step_end(self, step, logs=None):
            getattr(self.model, call)([999.0] * 3)

    agents = [small_agent(nb_steps_warmup=10, enable_noisynet=True) for _ in range(2)]
    for agent, callbacks in zip(agents, ([Curious()], []), strict=True):
        agent.fit(Counting(), 40, callbacks=callbacks, verbose=0)
    assert same_weights(agents[0].model, agents[1].model)
    np.testing.assert_array_equal(*(everything_in(agent.memory).windows for agent in agents))


def test_act_sends_the_action_that_test_sends(tmp_path):
    env = Counting()
    env.action_space = gym.spaces.Discrete(2, start=5)
    agent = small_agent(nb_actions=2)
    play(agent, env)
    agent.save(tmp_path / "agent")
    assert env.actions[1, 0] in (5, 6)
    for each in (agent, RainbowAgent.load(tmp_path / "agent")):
        assert each.act([1, 1, 0]) == env.actions[1, 0]
    assert RainbowAgent.for_env(env).act([1, 1, 0]) in (5, 6)
