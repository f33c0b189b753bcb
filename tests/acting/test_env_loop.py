"""What the loop stores and reports, for one env and for many."""

import json
import signal
import warnings

import gymnasium as gym
import keras
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from rl.callbacks import Callback
from rl.core import Processor
from toys import Counting, everything_in, play, same_weights, small_agent

from rainbow_keras import BoltzmannQPolicy, PendulumProcessorForDQN

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


def vector(envs, mode, kind=SyncVectorEnv):
    return kind([lambda env=env: env for env in envs], autoreset_mode=mode, copy=False)


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize("terminates", [False, True])
def test_three_step_returns_across_a_buffer_wrap(mode, terminates):
    envs = [Counting(np.roll([1, 2, 5], name), terminates, name) for name in (1, 2, 3)]
    agent = small_agent(multireward_steps=3, gamma=0.5, window_length=2, memory_max_size=41)
    agent.fit(envs[0] if mode is None else vector(envs, mode), 100, verbose=0)

    batch = everything_in(agent.memory)
    assert agent.step == batch.serials[-1] == 100  # one transition per step
    assert len({state.tobytes() for state in batch.states}) == 41
    for i, (name, episode, time) in enumerate(batch.states[:, -1].astype(int)):
        env, end = envs[name - 1], int(batch.next_states[i, -1, 2])
        if episode < env.episode - 1:  # a later one may have been cut short when fit ended
            assert end == min(time + 3, env.length(episode))
        assert batch.actions[i] == env.actions[episode, time]
        assert batch.states[i, 0].tolist() == ([name, episode, time - 1] if time else [0, 0, 0])
        assert batch.next_states[i].tolist() == [[name, episode, end - 1], [name, episode, end]]
        assert batch.rewards[i] == sum(0.5**k * (time + k + 1) for k in range(end - time))
        ended = terminates and end == env.length(episode)
        assert batch.discounts[i] == (0 if ended else 0.5 ** (end - time))


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_a_step_limit_cuts_each_env_on_its_own(mode, kind):
    envs = [Counting([2, 9], name=1), Counting([9, 3], name=2)]
    env = kind([lambda e=e: e for e in envs], autoreset_mode=mode)
    history = small_agent().fit(env, 60, verbose=0, nb_max_episode_steps=3).history
    env.close()
    outcomes = set(zip(history["nb_episode_steps"], history["episode_score"], strict=True))
    assert outcomes == {(2, 3), (3, 6)}


@pytest.mark.parametrize(("nb_envs", "interval"), [(1, 1), (1, 4), (3, 4), (6, 4), (4, 1)])
def test_updates_per_step_do_not_depend_on_the_number_of_envs(nb_envs, interval):
    agent = small_agent(nb_steps_warmup=20, train_interval=interval)
    agent.fit(vector([Counting() for _ in range(nb_envs)], "NextStep"), 220, verbose=0)
    assert agent.nb_updates == int(agent.optimizer.iterations)
    assert 200 // interval - 2 * -(-nb_envs // interval) <= agent.nb_updates <= 200 // interval


def test_a_native_vector_env():
    env, agent = gym.make_vec("CartPole-v1", 4), small_agent(input_shape=(4,), nb_actions=2)
    history = agent.fit(env, 300, verbose=0).history
    assert history["episode_score"] == history["nb_episode_steps"] != []
    with pytest.raises(ValueError, match="vectorization_mode='sync'"):
        agent.fit(env, 10, verbose=0, nb_max_episode_steps=5)


def test_action_interval_stores_one_transition_per_decision():
    env, agent = Counting([5]), small_agent(action_interval=2, gamma=0.5)
    history = agent.fit(env, 50, verbose=0).history
    batch = everything_in(agent.memory)
    assert history["nb_episode_steps"] == [5] * 10
    assert batch.states[:, 0, 2].tolist() == [0, 2, 4] * 10
    assert batch.rewards.tolist() == [3, 7, 5] * 10
    assert all(action == env.actions[e, t - t % 2] for (e, t), action in env.actions.items())


@pytest.mark.parametrize("many", [False, True])
def test_action_repetition_makes_one_step_of_several(many):
    env = vector([Counting([5]), Counting([5])], "SameStep") if many else Counting([5])
    agent = small_agent()
    history = agent.fit(env, 12, action_repetition=2, verbose=0).history
    assert history["nb_episode_steps"] == [3] * 4
    assert sorted(everything_in(agent.memory).rewards) == [3] * 4 + [5] * 4 + [7] * 4


def test_start_steps_reach_their_maximum_and_are_not_stored():
    env, agent = Counting([6]), small_agent()
    arguments = {"nb_max_start_steps": 2, "start_step_policy": lambda observation: 2}
    history = agent.fit(env, 200, verbose=0, **arguments).history
    assert set(history["nb_episode_steps"]) == {4, 5, 6}
    assert len(agent.memory) == 200
    late = [e for e, length in enumerate(history["nb_episode_steps"], 1) if length < 6]
    assert {env.actions[episode, 0] for episode in late} == {2}


def test_random_start_steps_work_through_a_processor():
    agent = small_agent(nb_actions=5, processor=PendulumProcessorForDQN())
    lengths = play(agent, gym.make("Pendulum-v1"), 2, nb_max_start_steps=100)["nb_episode_steps"]
    assert 100 <= min(lengths) < 200


class Lives(Counting):
    def info(self):
        return {"lives": 3 - self.time // 2}


def test_the_whole_games_raw_score_is_logged_beside_the_clipped_reward():
    agent = small_agent(clip_rewards=True, terminal_on_life_loss=True, gamma=0.5)
    history = agent.fit(Lives([6], terminates=True), 6, verbose=0).history
    assert json.loads(json.dumps(history)) == {
        "episode_reward": [6],
        "episode_score": [21],
        "nb_episode_steps": [6],
        "nb_steps": [6],
    }
    assert everything_in(agent.memory).discounts.tolist() == [0.5, 0] * 3


class Masked(Counting):
    def info(self):
        return {"action_mask": (np.arange(3) != self.time % 3).astype(np.int8)}

    def step(self, action):
        assert action != self.time % 3, "an illegal move"
        return super().step(action)


class AlwaysLast:
    def select_action(self, q_values):
        return len(q_values) - 1


@pytest.mark.parametrize(
    "settings",
    [{}, {"action_interval": 3}, {"policy": AlwaysLast()}, {"test_policy": BoltzmannQPolicy()}],
)
@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_the_mask_holds_everywhere(settings, mode):
    env = Masked([7]) if mode is None else vector([Masked([7]), Masked([4])], mode)
    agent = small_agent(nb_steps_warmup=70, **settings)
    agent.fit(env, 70, verbose=0, nb_max_start_steps=2, action_repetition=2)
    assert len(play(agent, env, 3)["episode_score"]) == 3
    batch = everything_in(agent.memory)
    assert (
        batch.transitions.next_illegal_actions
        == np.eye(3)[batch.next_states[:, 0, 2].astype(int) % 3]
    ).all()


class OldStyle:
    """The four-value twin of a Gymnasium env."""

    def __init__(self, env):
        self.env, self.next_seed = env, None
        self.action_space, self.observation_space = env.action_space, env.observation_space

    def seed(self, seed):
        self.next_seed = seed

    def reset(self):
        return self.env.reset(seed=self.next_seed)[0]

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        info |= {"TimeLimit.truncated": truncated and not terminated}
        return observation, reward, terminated or truncated, info


def test_an_old_four_value_env_trains_like_its_gymnasium_twin():
    new, old = (small_agent(input_shape=(4,), nb_actions=2, nb_steps_warmup=10) for _ in range(2))
    history = new.fit(gym.make("CartPole-v1", max_episode_steps=15), 150, verbose=0).history
    env = OldStyle(gym.make("CartPole-v1", max_episode_steps=15))
    assert old.fit(env, 150, verbose=0).history == history
    assert same_weights(new.model, old.model)
    assert 15 in history["nb_episode_steps"]
    assert min(history["nb_episode_steps"]) < 15


def test_episode_i_of_a_test_has_seed_s_plus_i_with_any_number_of_envs():
    agent, env = small_agent(input_shape=(4,), nb_actions=2), gym.make("CartPole-v1")
    alone = [play(agent, env, seed=seed)["episode_score"][0] for seed in range(7, 12)]
    assert len(set(alone)) > 1
    assert play(agent, env, 5, seed=7)["episode_score"] == alone
    assert play(agent, gym.make_vec("CartPole-v1", 3, "sync"), 5, seed=7)["episode_score"] == alone


class Spoiled(Counting):
    def __init__(self, index, value):
        super().__init__()
        self.index, self.value = index, value

    def step(self, action):
        result = list(super().step(action))
        if len(self.actions) == 33:
            result[self.index] = self.value
        return tuple(result)


class SpoilsRewards(Processor):
    def process_reward(self, reward):
        return np.inf if reward == 4 else reward


class SpoilsObservations(Processor):
    def process_observation(self, observation):
        return observation * (np.nan if observation[2] == 4 else 1)


@pytest.mark.parametrize(
    ("env", "processor", "message"),
    [
        (Spoiled(1, np.nan), None, "step 33, the env gave a reward of nan"),
        (
            Spoiled(0, np.array([0, np.inf, 0])),
            None,
            "step 33, from the env: the observation is not",
        ),
        (
            Spoiled(0, np.array([0, 1e300, 0])),
            None,
            "step 33, from the env: the observation is not",
        ),
        (Counting(), SpoilsRewards(), "step 4, the processor gave a reward of inf"),
        (Counting(), SpoilsObservations(), "step 4, from the processor: the observation is not"),
    ],
)
def test_a_non_finite_value_stops_the_run_and_spoils_nothing(env, processor, message):
    agent = small_agent(processor=processor, multireward_steps=3, nb_steps_warmup=10)
    with pytest.raises(ValueError, match=message):
        agent.fit(env, 100, verbose=0)
    assert len(agent.memory) == agent.step
    agent.processor = None
    agent.fit(Counting(), 30, verbose=0)
    batch = everything_in(agent.memory)
    assert all(np.isfinite(x).all() for x in (batch.windows, batch.rewards, *agent.model.weights))


def test_divergence_is_named():
    agent = small_agent(keras.optimizers.SGD(1e30), nb_steps_warmup=0, delta_clip=None)
    with pytest.raises(FloatingPointError, match=r"at step \d+: training diverged"):
        agent.fit(Counting([1_000]), 1_000, verbose=0)


@pytest.mark.parametrize("by_signal", [True, False])
def test_ctrl_c_returns_the_history(by_signal):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit "ignore"

    class Interrupt(Callback):
        def on_step_end(self, step, logs):
            if self.model.step == 12:
                if not by_signal:
                    raise KeyboardInterrupt
                signal.raise_signal(signal.SIGINT)

        def on_train_end(self, logs):
            self.logs = logs

    agent, callback = small_agent(), Interrupt()
    history = agent.fit(Counting(), 1_000, callbacks=[callback], verbose=0)
    assert history.history["nb_steps"] == [5, 10]
    assert history.interrupted
    assert callback.logs["did_abort"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_counters_pass_32767_and_go_on_across_fits():
    agent = small_agent(target_model_update=40_000)
    agent.step = 32_760
    agent.fit(Counting(), 5, verbose=0)
    assert agent.fit(Counting(), 10, verbose=0).history["nb_steps"] == [32_770, 32_775]


def test_a_short_warm_up_waits_for_a_batch_and_a_long_one_warns():
    agent = small_agent(nb_steps_warmup=10, batch_size=32)
    with pytest.warns(UserWarning, match="No update ran.*nb_steps_warmup.*batch_size=32"):
        agent.fit(Counting(), 31, verbose=0)
    with warnings.catch_warnings(action="error", category=UserWarning):
        agent.fit(Counting(), 4, verbose=0)
    assert agent.nb_updates == 3


def test_hooks_come_in_keras_rls_order_with_its_logs():
    class Awkward(Counting):
        def info(self):
            return {"n": 2, "text": "a", "none": None, "nested": {"r": 1}, "array": np.ones(2)}

    events, spy = [], Callback()
    for kind in ("train", "episode", "step", "action"):
        for name in (f"on_{kind}_begin", f"on_{kind}_end"):
            setattr(spy, name, lambda *given, name=name: events.append((name[3:], given[-1])))
    agent = small_agent()
    agent.fit(Awkward([2]), 1, action_repetition=2, callbacks=[spy], verbose=0)
    assert [name for name, _ in events] == [
        *("train_begin", "episode_begin", "step_begin"),
        *("action_begin", "action_end") * 2,
        *("step_end", "episode_end", "train_end"),
    ]
    logs = dict(events)["step_end"]
    assert (logs["reward"], logs["info"], logs["episode"]) == (3, {"n": 4}, 0)
    assert len(logs["metrics"]) == len(agent.metrics_names)


def test_a_mask_within_the_observation_holds():
    class Board(Counting):
        observation_space = gym.spaces.Dict(action_mask=gym.spaces.MultiBinary(3))

        def observe(self):
            return {"action_mask": np.int8(np.arange(3) == self.time % 3)}

    env = Board([9])
    agent = small_agent(input_shape=None, observation_space=env.observation_space)
    agent.fit(env, 9, verbose=0)
    assert list(env.actions.values()) == [0, 1, 2] * 3
    assert [agent.act({"action_mask": row}) for row in np.eye(3)] == [0, 1, 2]
