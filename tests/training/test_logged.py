"""Learning from episodes that were played elsewhere."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from rl.core import Processor
from toys import Counting, OneState, everything_in, play, small_agent

from rainbow_keras import RainbowAgent

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class Doubling(Processor):
    def process_observation(self, observation):
        return 2 * observation

    def process_reward(self, reward):
        return 2 * reward


class Masked(Counting):
    def info(self):
        return {"action_mask": np.arange(3) != self.time % 3}


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize("action_interval", [1, 2])
def test_an_episode_is_stored_as_fit_stores_it(terminated, action_interval):
    settings = {"window_length": 2, "multireward_steps": 3, "action_interval": action_interval}
    played, told = (small_agent(processor=Doubling(), **settings) for _ in range(2))
    env = Masked([7], terminated)
    played.fit(env, 7, verbose=0)
    observations = [np.float32([1, 1, time]) for time in range(8)]
    masks = [np.arange(3) != time % 3 for time in range(8)]
    told.add_episode(observations, list(env.actions.values()), range(1, 8), terminated, masks)
    ours, theirs = everything_in(told.memory), everything_in(played.memory)
    np.testing.assert_equal(ours.transitions, theirs.transitions)


@pytest.mark.parametrize(
    ("last", "actions", "reward", "message"),
    [
        ([], [0, 0], 1, r"n \+ 1 observations"),
        ([[0, 0, np.nan]], [0, 0], 1, "not finite"),
        ([[0, 0, 0]], [0, 3], 1, "Action 1"),
        ([[0, 0, 0]], [0, 0], None, "one number"),
    ],
)
def test_a_bad_episode_adds_nothing(last, actions, reward, message):
    agent = small_agent()
    with pytest.raises((TypeError, ValueError), match=message):
        agent.add_episode([[0, 0, 0]] * 2 + last, actions, [0, reward])
    with pytest.raises(ValueError, match="it has 0"):
        agent.fit(None, 10)


def test_pandas_columns_are_read_by_position():
    log = pd.DataFrame({"time": [2, 1, 0], "reward": [30, 20, 10]}, index=[5, 1, 0]).sort_values(
        "time"
    )
    agent = small_agent()
    agent.add_episode(pd.DataFrame(np.eye(4, 3), index=[3, 2, 1, 0]), log.time, log.reward)
    batch = everything_in(agent.memory)
    assert (batch.actions.tolist(), batch.rewards.tolist()) == ([0, 1, 2], [10, 20, 30])
    np.testing.assert_equal(batch.states[:, 0], np.eye(3))


@pytest.mark.parametrize("unclear", [[False, False], "False", np.nan, None])
def test_a_flag_that_is_neither_true_nor_false_is_refused(unclear):
    agent = small_agent()
    with pytest.raises(ValueError, match="terminated must be True or False"):
        agent.add_episode(np.eye(3), [0, 0], [0, 0], unclear)
    with pytest.raises(ValueError, match=r"action_mask|inhomogeneous"):
        agent.add_episode(np.eye(3), [0, 0], [0, 0], True, [[1, 1, unclear]] * 3)
    assert not len(agent.memory)


def test_logs_never_push_out_what_no_update_has_seen():
    agent, episode = small_agent(memory_max_size=20), (np.eye(11, 3), [0] * 10, [1] * 10)
    for _ in range(2):
        agent.add_episode(*episode)
    with pytest.raises(ValueError, match="larger memory_max_size"):
        agent.add_episode(*episode)
    agent.fit(None, 1, verbose=0)
    agent.add_episode(*episode)
    assert agent.memory.nb_added == 30


def test_updates_without_an_env_find_the_true_value():
    agent = small_agent(gamma=0.5, target_model_update=20, learning_rate=0.02)
    agent.add_episode([OneState().observe()] * 31, [0, 1, 2] * 10, [1] * 30, terminated=False)
    agent.fit(None, 400, verbose=0)
    assert (agent.nb_updates, len(agent.memory)) == (400, 30)
    # Learning from logs ends with margins, which set equal actions a little apart.
    np.testing.assert_allclose(agent.compute_q_values([np.ones(3)]), 2, atol=0.1)


class Lock(gym.Env):
    """Pays only for the whole code. A wrong digit sends you back to its start."""

    CODE = (2, 0, 3, 1, 1, 3, 0, 2)
    observation_space, action_space = gym.spaces.Discrete(9), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = self.place + 1 if action == self.CODE[self.place] else 0
        return self.place, float(self.place == 8), self.place == 8, False, {}


@pytest.mark.slow
def test_demonstrations_speed_up_a_sparse_task():
    scores = []
    for nb_shown in (0, 10):
        quick = {"nb_steps_warmup": 100, "train_interval": 2, "target_model_update": 50}
        quick["gamma"] = 0.9
        agent = RainbowAgent.for_env(Lock(), seed=0, hidden_layers=[], batch_size=32, **quick)
        for _ in range(nb_shown):
            agent.add_episode(range(9), Lock.CODE, [0] * 7 + [1])
        agent.fit(Lock(), 2_000, verbose=0, nb_max_episode_steps=20)
        scores += play(agent, Lock(), nb_max_episode_steps=20)["episode_score"]
    assert scores == [0, 1]


def test_a_target_that_waits_for_episodes_is_refused_without_an_env():
    agent = small_agent(target_update_unit="episodes", target_model_update=2, batch_size=1)
    agent.add_episode(np.ones((2, 3)), [0], [1])
    with pytest.raises(ValueError, match="would never update the target"):
        agent.fit(None, 5, verbose=0)


@pytest.mark.filterwarnings("ignore:No update ran")
def test_a_last_state_with_no_legal_action_is_terminal_in_fit_and_in_a_log():
    class Stuck(Counting):
        def info(self):
            return {"action_mask": [self.time == 0] * 3}

    played, logged = small_agent(), small_agent()
    played.fit(Stuck([1]), 1, verbose=0)
    logged.add_episode(np.ones((2, 3)), [0], [1], False, action_masks=[[1] * 3, [0] * 3])
    assert [everything_in(agent.memory).discounts[0] for agent in (played, logged)] == [0, 0]


@pytest.mark.parametrize("length", [2, 4])
def test_tuples_and_dicts_may_come_as_a_column_for_each_part(length):
    parts = [gym.spaces.Box(0, 99, (2,)), gym.spaces.Box(0, 99, (2,))]
    columns = np.arange(4.0 * length).reshape(2, length, 2)
    for space, observations, names in [
        (gym.spaces.Tuple(parts), tuple(columns), "01"),
        (gym.spaces.Dict(a=parts[0], b=parts[1]), dict(zip("ab", columns, strict=True)), "ab"),
    ]:
        agent = small_agent(input_shape=None, observation_space=space)
        agent.add_episode(observations, [0] * (length - 1), [1] * (length - 1))
        states = everything_in(agent.memory).states[:, 0]
        np.testing.assert_array_equal([states[name] for name in names], columns[:, :-1])
