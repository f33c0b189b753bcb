"""`for_env` fits the warm-up, the updates, the target's period and n to the run."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rl.callbacks import Callback
from toys import Counting, same_weights, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.settings import pace
from rainbow_keras.settings.pace import LONG_RUN, Pace

FITTED = dict.fromkeys(vars(LONG_RUN))


def pace_of(agent):
    return Pace(**{name: getattr(agent, name) for name in FITTED})


def stopping_at(step):
    class Stop(Callback):
        def on_step_end(self, *_):
            self.model.stop_training = self.model.step >= step

    return Stop()


@pytest.mark.parametrize(
    ("nb_steps", "expected"),
    [
        (5_000, Pace(200, 1, 50, 7)),
        (20_000, Pace(500, 1, 50, 7)),
        (50_000, Pace(1_250, 2, 100, 3)),
        (100_000, Pace(2_000, 5, 250, 3)),
        (150_000, Pace(2_000, 8, 400, 3)),
        (10**9, Pace(2_000, 8, 400, 3)),
    ],
)
def test_the_table_in_the_docs(nb_steps, expected):
    assert pace.for_first_run(nb_steps) == expected


@given(st.integers(100, 150_000))
def test_many_short_runs_make_at_most_two_and_a_half_times_the_updates_of_one_long(length):
    nb_updates = 0
    for start in range(0, 150_000, length):
        nb_steps = min(length, 150_000 - start)
        nb_updates += nb_steps / pace.for_further_run(LONG_RUN, start, nb_steps).train_interval
    assert nb_updates < 2.5 * 150_000 / 8


def test_a_short_run_updates_at_every_step_after_a_short_warm_up():
    agent = small_agent(**FITTED)
    agent.fit(Counting(), 300, verbose=0)
    assert pace_of(agent) == Pace(200, 1, 50, 7)
    assert agent.nb_updates == 99  # the last step's update comes with the next action
    assert agent.get_config()["train_interval"] is None


def test_a_setting_that_is_given_is_obeyed():
    agent = small_agent(**FITTED | {"train_interval": 10, "nb_steps_warmup": 100})
    agent.fit(Counting(), 301, verbose=0)
    assert pace_of(agent) == Pace(100, 10, 50, 7)
    assert agent.nb_updates == 20


def test_a_further_run_keeps_the_warm_up_and_n():
    agent = small_agent(**FITTED)
    agent.fit(Counting(), 250, verbose=0)
    agent.fit(Counting(), 10**6, callbacks=[stopping_at(300)], verbose=0)
    assert pace_of(agent) == Pace(200, 8, 400, 7)


def test_a_stopped_run_goes_on_at_its_pace_after_loading(tmp_path):
    agent = small_agent(**FITTED)
    agent.fit(Counting(), 40_000, callbacks=[stopping_at(1_050)], verbose=0)
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent")
    for each in (agent, loaded):
        each.fit(Counting(), 100, verbose=0)
        assert pace_of(each) == Pace(1_000, 2, 100, 4)
    assert same_weights(agent.model, loaded.model)
    assert pace_of(RainbowAgent.load(tmp_path / "agent", train_interval=5)).train_interval == 5


@pytest.mark.parametrize(
    ("changes", "fixed"),
    [
        ({}, set()),
        ({"learning_rate_steps": 9_000}, {"nb_steps_warmup", "train_interval"}),
        ({"target_update_unit": "episodes"}, {"target_model_update"}),
        ({"enable_recurrence": True}, set(FITTED)),
    ],
)
def test_what_another_part_is_built_on_is_a_number(changes, fixed):
    config = RainbowAgent.for_env(Counting(), **changes).get_config()
    assert {name for name in FITTED if config[name] is not None} == fixed


class Chain(gym.Env):
    """Pays 1 at the last of its steps, or at every step if it has no last."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        if self.length is None:
            return np.zeros(1, np.float32), 1.0, False, False, {}
        self.time += 1
        has_ended = self.time == self.length
        return np.float32([self.time / self.length]), float(has_ended), has_ended, False, {}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rainbow_keras.LearningWarning")  # no action matters here
@pytest.mark.parametrize(
    ("length", "gamma", "value", "error"), [(None, 0.99, 100, 0.05), (300, 0.999, 0.999**299, 0.15)]
)
def test_values_are_right_over_a_long_horizon(length, gamma, value, error):
    agent = RainbowAgent.for_env(Chain(length), gamma=gamma, seed=0)
    agent.fit(Chain(length), 20_000, verbose=0)
    assert agent.compute_q_values([[0.0]]).max() == pytest.approx(value, rel=error)
