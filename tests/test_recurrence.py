"""An agent that remembers."""

import copy

import gymnasium as gym
import keras
import numpy as np
import pytest
from games import Masked
from gymnasium.spaces import Box, Discrete
from toys import (
    Counting,
    OneState,
    everything_in,
    play,
    run_export,
    same_weights,
    small_agent,
    tensor,
)

from rainbow_keras import RainbowAgent
from rainbow_keras.acting.policies import GreedyQPolicy
from rainbow_keras.learning.heads import make_head
from rainbow_keras.learning.loss import compute_loss
from rainbow_keras.learning.recurrent.sequence_batches import SequenceBatches, n_step_transitions
from rainbow_keras.learning.targets import Network, dqn
from rainbow_keras.settings import Config
from rainbow_keras.transition import Transition

QUICK = {"nb_steps_warmup": 0, "batch_size": 2, "jit_compile": False, "seed": 0}
QUICK |= {"sequence_length": 4, "burn_in_steps": 2, "recurrent_units": 8, "train_interval": 4}
slow = pytest.mark.slow


def new_agent(env, **changes):
    return RainbowAgent.for_env(env, enable_recurrence=True, **QUICK | changes)


class Listening(GreedyQPolicy):
    def __init__(self):
        self.heard = []

    def select_action(self, q_values):
        self.heard.append(q_values)
        return len(self.heard) % 3


@pytest.fixture(scope="module")
def agent():
    agent = new_agent(Counting(), memory_type="per_proportional")
    agent.fit(gym.vector.SyncVectorEnv([lambda: Counting([3, 11])] * 2), 60, verbose=0)
    return agent


def test_acting_step_by_step_equals_the_learners_pass(agent):
    agent = copy.deepcopy(agent)
    observations = [[1, 1, time] for time in range(20)]
    actions, rewards = np.arange(1, 20) % 3, np.arange(1.0, 20)
    expected = agent.compute_episode_q_values(observations, actions, rewards)
    assert not np.allclose(expected[5], agent.compute_episode_q_values(observations[5:6], [], []))
    agent.test_policy = policy = Listening()
    play(agent, Counting([20]))
    np.testing.assert_allclose(policy.heard, expected, rtol=1e-3)
    for _ in range(2):
        agent.reset_states()
        policy.heard.clear()
        for time, observation in enumerate(observations):
            agent.act(observation, reward=time)
        np.testing.assert_allclose(policy.heard, expected, rtol=1e-3)
    with pytest.raises(ValueError, match="reward=reward"):
        agent.act(observations[0])


@pytest.mark.filterwarnings("ignore:No update ran")
def test_each_env_stores_its_own_state_and_a_reward_that_never_varied_need_not_be_given():
    agent = new_agent(Counting(), nb_steps_warmup=999)
    makers = [lambda n=n: Counting([n], name=n) for n in (3, 11)]
    agent.fit(gym.vector.SyncVectorEnv(makers), 26, verbose=0)
    rows = everything_in(agent.memory).transitions
    first, second = np.flatnonzero(rows.state[:, 0, 0] == 11)[:2]
    action, reward, state = np.zeros((1, 3)), np.zeros((1, 1)), np.zeros((1, 8))
    for time in range(4):
        inputs = [rows.state[first, time][None, None], action, reward, state]
        state = np.array(agent.model(inputs)[1])
        action, reward = np.eye(3)[[rows.action[first, time]]], rows.reward[first, time][None, None]
    np.testing.assert_allclose(
        rows.recurrent_state[second], np.hstack([state, action, reward])[0], atol=1e-4
    )
    assert not rows.recurrent_state[rows.state[:, 0, 2] == 0].any()
    steady = new_agent(OneState())
    steady.fit(OneState(), 20, verbose=0)
    assert steady._learner.online.assumed_reward() == 1
    assert {steady.act([1] * 3) for _ in range(3)} <= {0, 1, 2}


def sequence(discounts, return_mask):
    """A burn-in step, four that count, and one of padding."""
    flags = keras.ops.convert_to_tensor([[[0, 1, 1, 1, 1, 0]], [return_mask]], "bool")
    numbers = tensor([[9, 1, 2, 4, 8, 0]]), tensor([discounts])
    steps = Transition([], [], keras.ops.zeros((1, 6), "int32"), *numbers)
    return steps._replace(loss_mask=flags[0], return_mask=flags[1])


@pytest.mark.parametrize(
    ("last_discount", "return_mask", "expected"),
    [
        (0.5, [1, 1, 1, 1, 1, 0], [1 + 1 + 1 + 5, 2 + 2 + 2 + 6.25, 4 + 4 + 12.5, 8 + 25]),
        (0.0, [1, 1, 1, 1, 1, 0], [1 + 1 + 1 + 5, 2 + 2 + 2, 4 + 4, 8]),
        (0.0, [1, 1, 1, 0, 1, 0], [1 + 1 + 7.5, 2 + 15, 4 + 4, 8]),
    ],
    ids=["truncated", "terminated", "explored"],
)
def test_a_worked_example_of_the_targets_the_loss_and_the_priority(
    last_discount, return_mask, expected
):
    """Three-step returns. The target network values frame t at 10 t, and the online one at 0."""
    batch, head = (
        sequence([0.5] * 4 + [last_discount, 0], return_mask),
        make_head(Config(nb_actions=1)),
    )
    online = Network(lambda sequences, training: tensor(np.zeros((7, 1))), head)
    target = Network(lambda sequences: tensor(10 * np.arange(7)[:, None]), head)
    batches = SequenceBatches(None, Config(nb_actions=1, multireward_steps=3))
    found = compute_loss(batches.loss_input(online, target, batch, tensor([0.5])), dqn)
    priorities = batches.priorities(found.errors, batch)
    np.testing.assert_allclose(found.targets.q_values[1:5], expected)
    assert float(found.loss) == pytest.approx(0.5 * (np.mean(expected) - 0.5))
    np.testing.assert_allclose(priorities, [0.9 * max(expected) + 0.1 * np.mean(expected)])


def test_the_mask_is_that_of_the_step_that_a_return_ends_at():
    batch = sequence([0.5] * 5 + [0], [1, 1, 1, 1, 1, 0])
    steps = n_step_transitions(
        batch._replace(next_illegal_actions=keras.ops.eye(6, dtype="bool")[None]), 3
    )
    assert np.argmax(steps.next_illegal_actions, axis=1)[1:5].tolist() == [3, 4, 4, 4]


@pytest.mark.parametrize("name", ["q.keras", "q.tflite"])
def test_an_export_takes_a_state_and_gives_the_next(agent, tmp_path, name):
    agent.export(tmp_path / name)
    observations, state = np.float32([[1, 1, 0], [1, 1, 1]]), np.zeros(8)
    _, state = run_export(tmp_path / name, observations[:1], np.zeros(3), [0], state)
    q_values, _ = run_export(tmp_path / name, observations[1:], np.eye(3)[2], [5], state)
    expected = agent.compute_episode_q_values(observations, [2], [5])[1]
    np.testing.assert_allclose(q_values, expected, rtol=1e-3)


def test_a_checkpoint_goes_on_exactly(agent):
    one, other = copy.deepcopy(agent), copy.deepcopy(agent)
    for nb_steps in (20, 12):
        for each in (one, other):
            each.fit(Counting(), nb_steps, verbose=0)
        other = copy.deepcopy(other)
    assert same_weights(one.model, other.model) and not same_weights(one.model, agent.model)


@pytest.mark.parametrize(
    "changes",
    [
        {"enable_noisynet": True, "enable_c51": False, "memory_type": "per_proportional"},
        pytest.param({"enable_iqn": True, "memory_type": "td_error"}, marks=slow),
        pytest.param({"enable_quantiles": True, "memory_type": "per_rankbase"}, marks=slow),
        pytest.param({"enable_munchausen": True, "memory_type": "per_greedy"}, marks=slow),
    ],
)
def test_masks_branches_heads_and_memories_work_with_it(changes):
    agent = new_agent(Masked(), **changes)
    agent.fit(Masked(), 24, verbose=0)
    assert agent.nb_updates and np.ptp(agent.memory.priorities) and play(agent, Masked(), 2)


class Cue(gym.Env):
    """Shows a side, and asks for it six steps later."""

    observation_space, action_space = Box(-1, 1, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.time = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.side - 1, 0]), {}

    def step(self, action):
        self.time += 1
        is_over = self.time == 7
        return (
            np.float32([0, self.time == 6]),
            float(is_over and action == self.side),
            is_over,
            False,
            {},
        )


@slow
def test_it_learns_to_remember_a_cue():
    agent = RainbowAgent.for_env(Cue(), enable_recurrence=True, seed=0)
    agent.fit(Cue(), 10_000, verbose=0)
    assert play(agent, Cue(), 20)["episode_score"] == [1] * 20


def stateful():
    layer = keras.layers.GRU(4, stateful=True)
    return keras.Sequential([keras.Input(batch_shape=(1, 1, 3)), layer])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"window_length": 2}, "Drop window_length"),
        (lambda: {"enable_self_play": True}, "leak between players"),
        (lambda: {"recurrent_units": 7}, "multiple of 4"),
        (lambda: {"model": keras.Sequential([keras.layers.Flatten()])}, "Pass torso="),
        (lambda: {"torso": stateful()}, "enable_recurrence=True"),
    ],
)
def test_what_cannot_work_is_refused_at_construction(changes, message):
    with pytest.raises(ValueError, match=message):
        new_agent(Counting(), **changes())


def test_a_log_must_fit_into_a_sequence_and_works_under_a_torso():
    agent = new_agent(Counting(), torso=keras.Sequential([keras.layers.Flatten()]))
    for _ in range(2):
        agent.add_episode(np.ones((7, 3)), [0] * 6, [1] * 6)
    agent.fit(None, 4, verbose=0)
    assert (len(agent.memory), agent.nb_updates) == (2, 1)
    with pytest.raises(ValueError, match="sequence_length=7"):
        agent.add_episode(np.ones((8, 3)), [0] * 7, [1] * 7)


def test_a_copy_in_mid_episode_keeps_the_state_and_the_users_attributes(agent):
    agent = copy.deepcopy(agent)
    agent.test_policy, agent.notes = Listening(), ["mine"]
    for time in range(3):
        agent.act([1, 1, time], reward=time)
    other = copy.deepcopy(agent)
    for each in (agent, other):
        each.act([1, 1, 3], reward=3)
    np.testing.assert_array_equal(other.test_policy.heard, agent.test_policy.heard)
    assert other.notes == ["mine"] and other.notes is not agent.notes


@pytest.mark.parametrize(
    "changes", [{}, {"enable_recurrence": False, "window_length": 2, "multireward_steps": 3}]
)
def test_neither_a_copy_nor_a_checkpoint_loses_the_steps_of_an_open_episode(changes, tmp_path):
    def go_on(agent, times):
        for time in times:
            agent.forward([1, 1, time])
            agent.backward(time, terminal=time == 11)

    sequences = {"enable_recurrence": True, "sequence_length": 4, "burn_in_steps": 2}
    agent = small_agent(**sequences | changes)
    agent.training = True
    go_on(agent, range(9))
    other = copy.deepcopy(agent)
    agent.save(tmp_path / "agent")
    for each in (agent, other):
        go_on(each, range(9, 12))
    np.testing.assert_equal(*(everything_in(each.memory).transitions for each in (agent, other)))
    rows = everything_in(RainbowAgent.load(tmp_path / "agent", gamma=0.5).memory).transitions
    states = rows.state[:, -1] if changes else rows.state[rows.loss_mask]
    assert states[:, 2].tolist() == list(range(8))
    assert rows.discount.max() == 0.5


def test_a_rare_other_reward_is_enough_to_make_act_ask_for_it():
    agent = new_agent(OneState(), train_interval=1, memory_max_size=2)
    agent.fit(OneState(), 45, verbose=0)  # past the updates in which every batch is measured
    assert [agent.act([1] * 3) for _ in range(2)]
    agent.add_episode(np.ones((4, 3)), [0, 0, 0], [1, 7, 1])
    agent.fit(None, 6, verbose=0)
    with pytest.raises(ValueError, match="reward=reward"):
        agent.act([1] * 3)
