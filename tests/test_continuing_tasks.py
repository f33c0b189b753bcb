"""A task that never ends is logged, plotted and tested by steps. One with long episodes is not."""

import csv
import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from rl.callbacks import Callback
from rl.core import Processor
from toys import Counting, OneState, small_agent

from rainbow_keras import cli, experiments
from rainbow_keras.callbacks import CSVLogger, Evaluation, LivePlot, StopWhenSolved, TensorBoard
from rainbow_keras.experiments.sweeps.verdict import compare_variants

NEVER = [10**9]
pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


@pytest.fixture(autouse=True)
def a_long_episode_is_short(monkeypatch):
    monkeypatch.setattr("rainbow_keras.training.loop._LONG_EPISODE", 1_100)


class Halving(Processor):
    def process_reward(self, reward):
        return reward / 2


class NoEpisodes(Callback):
    def on_episode_end(self, episode, logs=None):
        raise AssertionError("No episode has ended.")


def column(path, name):
    with path.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def vector_of(nb_envs):
    return gym.vector.SyncVectorEnv([lambda: Counting(NEVER)] * nb_envs)


@pytest.mark.parametrize("nb_envs", [1, 2])
def test_every_logger_gets_the_score_per_1000_steps(nb_envs, tmp_path, capsys):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    live = LivePlot()
    callbacks = [CSVLogger(tmp_path / "log.csv"), TensorBoard(tmp_path), live, NoEpisodes()]
    env = Counting(NEVER) if nb_envs == 1 else vector_of(nb_envs)
    agent = small_agent(processor=Halving())
    history = agent.fit(env, 1_050, callbacks=callbacks, log_interval=1_000)

    paid = np.arange(1_050) // nb_envs + 1
    steps = [*range(100, 1_001, 100), 1_050]
    scores = [1_000 * part.mean() for part in np.split(paid, steps[:-1])]
    assert history.intervals["score_per_1000_steps"] == scores
    assert history.history["episode_score"] == column(tmp_path / "log.csv", "episode") == []
    log = tmp_path / "log.intervals.csv"
    assert column(log, "nb_steps") == steps
    assert column(log, "score_per_1000_steps") == scores
    assert column(log, "reward_per_1000_steps") == [score / 2 for score in scores]
    assert f"score per 1,000 steps {paid[:1_000].sum():.4g}" in capsys.readouterr().out
    board = events.EventAccumulator(str(tmp_path), {"tensors": 0}).Reload()
    assert [event.step for event in board.Tensors("score_per_1000_steps")] == steps
    assert live._scores == scores

    experiments.plot_history(history, tmp_path / "plot.svg", y="score")
    assert "score per 1,000 steps" in (tmp_path / "plot.svg").read_text()


def test_long_episodes_leave_only_their_own_log(tmp_path):
    limited = gym.wrappers.TimeLimit(OneState(NEVER), 5_000)
    assert small_agent().fit(limited, 1_000, verbose=0).intervals == {}

    live = LivePlot()
    callbacks = [CSVLogger(tmp_path / "log.csv"), live]
    small_agent().fit(OneState([1_150]), 1_300, callbacks=callbacks, verbose=0)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
    assert column(tmp_path / "log.csv", "episode_score") == live._scores == [1_150]


@pytest.mark.filterwarnings("error:.*were cut")
@pytest.mark.parametrize("nb_envs", [1, 2])
def test_a_test_scores_1000_steps_and_looks_for_an_end_only_once(nb_envs):
    agent = small_agent()
    env = vector_of(nb_envs)
    for nb_steps_played in (1_100, 1_000):
        history = agent.test(env, nb_envs, visualize=False, verbose=0)
        assert history.is_continuing
        assert history.history["episode_score"] == [sum(range(1_001))] * nb_envs
        assert env.envs[0].time == nb_steps_played


def test_a_test_plays_a_long_episode_to_its_end():
    history = small_agent().test(OneState([1_050]), visualize=False, verbose=0)
    assert history.history["episode_score"] == [1_050]
    assert not history.is_continuing


def test_an_unfinished_episode_does_not_stay_the_best(tmp_path):
    agent = small_agent()
    best = tmp_path / "best.rainbow"
    evaluation = Evaluation(OneState([10**9, 7]), 1, 1, best_path=best)
    agent.fit(OneState(NEVER), 1, callbacks=[evaluation], verbose=0)
    assert (evaluation.best_score, evaluation.unit) == (1_000, "per 1,000 steps")
    agent.fit(OneState(NEVER), 1, callbacks=[evaluation], verbose=0)
    assert (evaluation.best_score, evaluation.unit) == (7, "per episode")
    assert type(agent).load(best).step == 2


def test_stop_when_solved_counts_1000_steps_as_an_episode(monkeypatch):
    monkeypatch.setattr("rainbow_keras.callbacks.stopping.LONG_EPISODE", 1_100)
    for score, last_step in [(0, 1_100), (sum(range(201, 1_201)), 1_200)]:
        agent = small_agent()
        agent.fit(Counting(NEVER), 1_500, callbacks=[StopWhenSolved(score, 1)], verbose=0)
        assert agent.step == last_step


def test_the_commands_work_by_steps(tmp_path, capsys, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Continuing-v0", lambda: OneState(NEVER))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    run = tmp_path / "a" / "seed-0"
    settings = ["jit_compile=false", "nb_steps_warmup=5000", "test_episodes=1"]
    flags = [word for setting in settings for word in ("--set", setting)]
    train = ["train", "dqn", "--env", spec.id, "--steps", "1000", "--out", str(run), *flags]
    assert cli.main(train) == 0
    assert cli.main(["resume", str(run), "--steps", "1200"]) == 0
    printed = capsys.readouterr().out
    assert "Test score: 1,000.0 per 1,000 steps" in printed
    assert "Random play: 1,000.0 per 1,000 steps" in printed
    log = run / "episodes.intervals.csv"
    assert column(log, "nb_steps") == list(range(100, 1_201, 100))
    summary = json.loads((run / "summary.json").read_text())
    assert summary["episodes"] == 0
    assert summary["training_seconds"] == max(column(log, "seconds")) > 0

    assert cli.main(["plot", str(run), "--out", str(tmp_path / "plot.svg")]) == 0
    assert "per 1,000 steps" in capsys.readouterr().out
    figure = (tmp_path / "plot.svg").read_text()
    assert "score per 1,000 steps" in figure and "random policy" in figure

    other = tmp_path / "b" / "seed-0"
    shutil.copytree(run, other)
    assert "averages 1,000.0 per 1,000 steps" in compare_variants([run, other])
