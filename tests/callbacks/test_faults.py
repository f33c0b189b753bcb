"""Callbacks under crashes, locked files and endless episodes."""

import signal

import gymnasium as gym
import pytest
from rl.callbacks import Callback
from toys import Counting, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.callbacks import Checkpoints, CSVLogger, Evaluation
from rainbow_keras.formats import episode_log

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


class At(Callback):
    def __init__(self, actions):
        self.actions = actions

    def on_step_end(self, step, logs=None):
        self.actions.get(self.model.step, lambda: None)()


def steps_in(path):
    return [int(line.split(",")[1]) for line in path.read_text().splitlines()[1:]]


def test_an_endless_episode_is_cut_and_counted_but_a_long_one_is_spared(
    monkeypatch,
):
    monkeypatch.setattr("rainbow_keras.training.loop._LONG_EPISODE", 4)
    agent, endless = small_agent(), Evaluation(Counting([10**9]), 1, 1)
    limited = Evaluation(gym.wrappers.TimeLimit(Counting([10**9]), 5), 1, 1)
    with pytest.warns(UserWarning, match="1 of 1 test episodes had not ended after 4 steps"):
        agent.fit(Counting(), 1, callbacks=[endless, limited], verbose=0)
    assert (endless.best_score, limited.best_score) == (1 + 2 + 3 + 4, 15)
    agent.fit(Counting([7]), 7, verbose=0)
    with pytest.warns(UserWarning, match="1 of 2 test episodes"):
        history = agent.test(Counting([9, 10**9]), 2, visualize=False, verbose=0)
    assert (history.history["nb_episode_steps"], history.nb_cut) == ([9, 14], 1)


def test_the_first_signal_stops_an_evaluation_and_the_run_is_saved(tmp_path):
    class Signals(Counting):
        def step(self, action):
            if self.time == 3:
                signal.raise_signal(signal.SIGINT)
            return super().step(action)

    env = Signals([10**9])
    callbacks = [Evaluation(env, 7), Checkpoints(tmp_path)]
    assert small_agent().fit(Counting(), 99, callbacks=callbacks, verbose=0).interrupted
    assert (env.time, RainbowAgent.load(Checkpoints.latest(tmp_path)).step) == (4, 7)


def test_a_log_goes_on_cleanly_from_an_earlier_checkpoint(tmp_path):
    agent, log = small_agent(), tmp_path / "log.csv"
    save = At({10: lambda: agent.save(tmp_path / "agent")})
    agent.fit(Counting(), 20, callbacks=[CSVLogger(log), save], verbose=0)
    log.write_text(log.read_text() + "4,25,5")
    resumed = RainbowAgent.load(tmp_path / "agent")
    resumed.fit(Counting(), 15, callbacks=[CSVLogger(log, append=True)], verbose=0)
    assert steps_in(log) == [5, 10, 15, 20, 25]


def test_a_log_that_vanishes_is_written_again(tmp_path):
    log = tmp_path / "log.csv"
    small_agent().fit(Counting(), 15, callbacks=[CSVLogger(log), At({7: log.unlink})], verbose=0)
    assert steps_in(log) == [5, 10, 15]


def test_a_locked_log_loses_no_row(tmp_path):
    agent, log = small_agent(), tmp_path / "log.csv"
    lock = At({7: lambda: (log.unlink(), log.mkdir())})  # like a lock, this makes each write fail
    with pytest.warns(UserWarning, match="rows go to"):
        agent.fit(Counting(), 20, callbacks=[CSVLogger(log), lock], verbose=0)
    log.rmdir()
    agent.fit(Counting(), 5, callbacks=[CSVLogger(log, append=True)], verbose=0)
    assert steps_in(log) == [5, 10, 15, 20, 25]
    assert not episode_log.rescue_path(log).exists()


def test_an_old_checkpoint_is_emptied_before_it_goes_to_a_trash(tmp_path, monkeypatch):
    sizes, unlink = [], type(tmp_path).unlink

    def trash(path, missing_ok=False):
        sizes.extend([path.stat().st_size] if path.exists() else [])
        unlink(path, missing_ok)

    monkeypatch.setattr(type(tmp_path), "unlink", trash)
    small_agent().fit(Counting(), 20, callbacks=[Checkpoints(tmp_path, 5)], verbose=0)
    assert sizes == [0, 0]
