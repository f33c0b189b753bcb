import contextlib
import os
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from games import Masked, Sticks
from hypothesis import given
from hypothesis import strategies as st
from pretend_ray import PretendRay, new_name
from rl.callbacks import Callback
from toys import Counting, OneState, Sampled, everything_in, small_agent

from rainbow_keras import RainbowAgent, ReplayMemory
from rainbow_keras.apex import actor_epsilons
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.apex.rollouts import Rollout, RolloutBuilder, RolloutWriter
from rainbow_keras.apex.throughput import Throughput
from rainbow_keras.episodes import Step
from rainbow_keras.memory.writers import Writers
from rainbow_keras.settings import Config

QUICK = {"nb_steps_warmup": 60, "jit_compile": False, "batch_size": 4, "hidden_layers": [8]}


def named_env():
    return Counting(lengths=(7, 12), name=new_name())


@pytest.fixture(autouse=True)
def steady_actors(monkeypatch):
    """Neither this process's variables nor the counts below depend on a pretended actor."""
    monkeypatch.setattr("rainbow_keras.apex.worker._ROLLOUT_SECONDS", 1e9)
    monkeypatch.setattr("rainbow_keras.apex.actor_pool._WEIGHTS_SECONDS", 1e9)
    with mock.patch.dict(os.environ):
        yield


def fit(agent, nb_actors, nb_steps, make=named_env, each_step=None):
    ray, callback = PretendRay(), Callback()
    if each_step:
        callback.on_step_end = lambda step, logs: each_step(ray, step, logs)
    envs = RemoteEnvs(ray, nb_actors, lambda: contextlib.closing(make()))
    return ray, agent.fit(envs, nb_steps, callbacks=[callback], verbose=0).history


def frames_in(rollout):
    return [call.step.observation for call in rollout.calls if call.step is not None]


def test_the_actors_epsilons_are_the_papers():
    epsilons = [actor_epsilons.epsilon_of(index, 8, 0.9, is_warming_up=False) for index in range(8)]
    assert epsilons == pytest.approx([0.4**power for power in range(1, 9)])
    assert actor_epsilons.epsilon_of(7, 8, 0.9, is_warming_up=True) == 0.9
    assert actor_epsilons.epsilon_of(0, 1, 0.07, is_warming_up=False) == 0.07
    assert [index for index in range(8) if actor_epsilons.is_reported(index, 8)] == [5, 6, 7]
    assert actor_epsilons.is_reported(0, 1)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("aaatcxp")), max_size=60))
def test_rollouts_fill_a_memory_as_direct_writing_does(script):
    direct, remote = ReplayMemory(100), ReplayMemory(100)
    settings = Config(nb_actions=3, window_length=2, multireward_steps=3)
    builder, writer = RolloutBuilder(), RolloutWriter(Writers(remote, settings).open)
    writers = {}
    for time, (env_index, event) in enumerate([*script, (0, "p")]):
        frame = np.array([env_index, time], np.float32)
        if event == "p":
            writer.write(builder.build([]))
        elif env_index not in writers:
            writers[env_index] = (
                Writers(direct, settings).open(Step(frame)),
                builder.open(Step(frame)),
            )
        else:
            for sink in writers.pop(env_index) if event == "x" else writers[env_index]:
                if event in "at":
                    mask = np.array([time % 2, 1, 1], bool)
                    sink.append(Step(frame, time, event == "t", action_mask=mask, action=env_index))
                else:
                    sink.cut() if event == "c" else sink.close()
    assert len(direct) == len(remote)
    if len(direct):
        np.testing.assert_equal(*(everything_in(m).transitions for m in (direct, remote)))


def test_the_ratio_holds_and_the_queues_are_bounded():
    agent, readings = small_agent(nb_steps_warmup=100, train_interval=4, window_length=4), []
    ray, _ = fit(agent, 2, 1_220, each_step=lambda _, step, logs: readings.append(logs))
    assert (agent.step, agent.nb_updates) == (1_220, 1_120 // 4)
    assert [handle.most_open for handle in ray.handles] == [2, 2]
    assert not any(handle.is_alive for handle in ray.handles)
    assert [step for step, logs in enumerate(readings, 1) if "actors" in logs] == [1_000, 1_220]

    greediest = ray.handles[0]
    assert [i for i, (_, weights, _) in enumerate(greediest.requests) if weights is not None] == [
        0,
        9,
    ]
    assert greediest.requests[-1][0] == 0.4**8
    frames = [frame for h in ray.handles for rollout in h.rollouts for frame in frames_in(rollout)]
    assert len(np.unique(frames, axis=0)) == len(frames)  # each is sent once


@pytest.mark.filterwarnings("ignore:No update ran")
@pytest.mark.parametrize("head", [{}, {"enable_c51": True, "v_min": 0, "v_max": 40}])
def test_first_priorities_are_the_errors_that_the_learner_would_find(head):
    agent = small_agent(memory_type="per_proportional", multireward_steps=3, **head)

    def make():
        return gym.vector.SyncVectorEnv([named_env] * 3)

    ray, _ = fit(agent, 2, 200, make)
    count = sum(len(rollout.errors) for handle in ray.handles for rollout in handle.rollouts)
    errors = agent._learner.errors(everything_in(agent.memory))
    assert count > 180
    assert agent.memory.priorities[:count] == pytest.approx(abs(errors[:count]) + 1e-4, abs=1e-4)


@pytest.mark.filterwarnings("ignore:No update ran")
def test_only_the_greediest_third_is_reported():
    def make():
        return Counting(lengths=(new_name() % 3 + 4,))

    agent = small_agent()
    ray, history = fit(agent, 3, 300, make)
    endings = [each for rollout in ray.handles[0].rollouts for each in rollout.episode_logs if each]
    assert history["nb_episode_steps"] == [each["nb_episode_steps"] for each in endings]
    assert agent._trainer.nb_finished_episodes == 100 // 4 + 100 // 5 + 100 // 6


@pytest.mark.filterwarnings("ignore:No update ran")
def test_a_lost_actor_is_replaced_and_no_transition_spans_the_gap():
    def lose_one(ray, step, logs):
        if step == 120:
            ray.kill(ray.handles[0])

    agent = small_agent(multireward_steps=3, gamma=0.5)
    with pytest.warns(UserWarning, match="Actor 1 failed at step 200, and is replaced"):
        ray, _ = fit(agent, 2, 400, each_step=lose_one)
    batch = everything_in(agent.memory)
    states, next_states = batch.states[:, 0], batch.next_states[:, 0]
    assert len(ray.handles) == len(set(states[:, 0])) == 3
    assert len(states) == 400
    assert np.array_equal(states[:, :2], next_states[:, :2])  # the same env and episode
    assert np.array_equal(batch.discounts, 0.5 ** (next_states[:, 2] - states[:, 2]))


def test_an_env_that_keeps_raising_stops_the_run_with_its_own_error():
    class Breaks(Counting):
        def step(self, action):
            if self.episode == 15:
                raise KeyError("the simulator")
            return super().step(action)

    with pytest.warns(UserWarning) as warned, pytest.raises(KeyError, match="the simulator"):
        fit(small_agent(), 1, 1_000, Breaks)
    assert len(warned) == 2


def test_observations_of_several_parts_arrive_whole():
    space = gym.spaces.Dict(place=gym.spaces.Discrete(4), speed=gym.spaces.Box(-1, 1, (2,)))
    settings = {"nb_steps_warmup": 40, "batch_size": 4, "hidden_layers": [], "jit_compile": False}
    agent = RainbowAgent.for_env(Sampled(space), enable_c51=False, **settings)
    ray, _ = fit(agent, 1, 100, lambda: Sampled(space))
    assert agent.nb_updates > 0
    assert everything_in(agent.memory).states[0, 0] == frames_in(ray.handles[0].rollouts[0])[0]


@pytest.mark.filterwarnings("ignore:No update ran")
def test_actors_report_intervals_of_a_task_that_never_ends():
    envs = RemoteEnvs(PretendRay(), 2, lambda: contextlib.closing(OneState([10**9])))
    intervals = small_agent().fit(envs, 1_200, verbose=0).intervals
    assert set(intervals["score_per_1000_steps"]) == {1_000}
    assert len(intervals["nb_steps"]) in (12, 13)


def test_throughput_is_read_as_shares(monkeypatch):
    monkeypatch.setattr("time.perf_counter", iter([10.0, 14.0]).__next__)
    throughput = Throughput()
    throughput.learner_waited = 1.0
    throughput.count(Rollout([], [], seconds_working=1, seconds_waiting=2), 10)
    throughput.count(Rollout([], [], seconds_working=1, seconds_waiting=4), 30)
    assert throughput.read() == {"learner_waits": 0.25, "actors_wait": 0.75, "weights_age": 20}


def test_actors_play_both_sides_of_a_game():
    agent = RainbowAgent.for_env(Sticks(), enable_self_play=True, multireward_steps=1, **QUICK)
    fit(agent, 2, 100, Sticks)
    batch = everything_in(agent.memory)
    later = batch.next_states[:, 0]
    expected = agent.gamma * np.select([later == 0, later == 5], [0, 1], -1)
    assert batch.discounts == pytest.approx(expected)


def test_actors_carry_a_state_take_branches_and_score_their_sequences():
    recurrence = {"enable_recurrence": True, "sequence_length": 1, "burn_in_steps": 0}
    recurrence["action_branches"] = [2, 3, 4]
    agent = RainbowAgent.for_env(Masked(), memory_type="per_proportional", **recurrence | QUICK)
    ray, _ = fit(agent, 2, 100, Masked)
    rows = everything_in(agent.memory).transitions
    assert (rows.recurrent_state.any(axis=1) == rows.state[:, 0, 3]).all() and rows.action.shape[
        1:
    ] == (1, 3)
    assert agent.nb_updates and len(ray.handles[0].rollouts[0].errors) == 50
