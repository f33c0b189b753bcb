import csv
import signal
import sys

import gymnasium as gym
import keras
import numpy as np
import pytest
from toys import Counting, play, same_weights, small_agent, start_python

from rainbow_keras import EpsGreedyQPolicy, RainbowAgent
from rainbow_keras.callbacks import (
    Checkpoints,
    CSVLogger,
    Evaluation,
    StopAfterEpisodes,
    StopWhenSolved,
    TensorBoard,
)
from rainbow_keras.formats import archive

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


def test_evaluation_leaves_training_alone_and_keeps_the_best(tmp_path):
    def run(*callbacks):
        shared = EpsGreedyQPolicy(0.3)
        agent = small_agent(
            input_shape=(4,),
            nb_actions=2,
            window_length=2,
            nb_steps_warmup=10,
            enable_noisynet=True,
            policy=shared,
            test_policy=shared,
        )
        return agent, agent.fit(
            gym.make("CartPole-v1"), 130, callbacks=callbacks, verbose=0
        ).history

    evaluation = Evaluation(gym.make("CartPole-v1"), 25, 3, best_path=tmp_path / "best")
    (plain, plain_history), (watched, history) = run(), run(evaluation)
    assert history == plain_history
    assert same_weights(plain.model, watched.model)

    steps, scores = evaluation.history.values()
    best = RainbowAgent.load(tmp_path / "best")
    assert steps == [25, 50, 75, 100, 125]
    assert best.step == steps[np.argmax(scores)]
    replayed = play(best, gym.make("CartPole-v1"), 3)["episode_score"]
    assert np.mean(replayed) == pytest.approx(max(scores)) == evaluation.best_score


def test_a_resumed_run_does_not_replace_its_best_with_worse(tmp_path):
    agent, path = small_agent(), tmp_path / "best"
    for length, best_step in [(3, 5), (2, 5), (4, 15)]:  # a longer episode scores more
        callback = Evaluation(Counting([length]), interval=5, nb_episodes=1, best_path=path)
        agent.fit(Counting(), 5, callbacks=[callback], verbose=0)
        assert RainbowAgent.load(path).step == best_step


def test_evaluation_refuses_the_training_env_and_wrong_arguments():
    env = Counting()
    with pytest.raises(ValueError, match="second env"):
        small_agent().fit(env, 9, callbacks=[Evaluation(env)])
    with pytest.raises(TypeError, match="sede"):
        small_agent().fit(env, 9, callbacks=[Evaluation(Counting(), sede=1)])


@pytest.mark.parametrize(
    ("callback", "step"),
    [
        (StopAfterEpisodes(3), 6),
        (StopWhenSolved(8, nb_episodes=2), 10),  # the scores are 1, 3, 6, 10
        (Evaluation(Counting([2]), interval=7, stop_at=3), 7),
        (Evaluation(Counting([2]), interval=7, stop_at=4), 20),
        (keras.callbacks.EarlyStopping("episode_score", mode="min"), 3),
    ],
)
def test_stopping(callback, step):
    agent = small_agent()
    agent.fit(Counting([1, 2, 3, 4]), 20, callbacks=[callback], verbose=0)
    assert agent.step == step


def test_stopping_is_exact_with_many_envs():
    env = gym.vector.SyncVectorEnv([Counting] * 4)
    history = small_agent().fit(env, 99, callbacks=[StopAfterEpisodes(2)], verbose=0).history
    assert len(history["nb_steps"]) == 2


@pytest.mark.parametrize(("length", "kept"), [(7, [21, 35, 38]), (1_000, [20, 38])])
def test_checkpoints_wait_for_an_episodes_end_and_rotate(tmp_path, length, kept):
    (tmp_path / "notes.txt").touch()
    callbacks = [Checkpoints(tmp_path, interval=10, keep=3)]
    small_agent().fit(Counting([length]), 38, callbacks=callbacks, verbose=0)
    assert sorted(archive.numbered(tmp_path)) == kept
    assert RainbowAgent.load(Checkpoints.latest(tmp_path)).step == 38
    assert (tmp_path / "notes.txt").exists()
    with pytest.raises(FileExistsError, match="ahead of this agent"):
        small_agent().fit(Counting(), 5, callbacks=callbacks)


def test_a_failed_run_keeps_its_last_good_checkpoint(tmp_path):
    class Breaks(Counting):
        def observe(self):
            return super().observe() * (np.nan if len(self.actions) == 13 else 1)

    with pytest.raises(ValueError, match="step 13"):
        small_agent().fit(Breaks(), 99, callbacks=[Checkpoints(tmp_path, 10, keep=1)], verbose=0)
    assert RainbowAgent.load(Checkpoints.latest(tmp_path)).step == 10


TRAINS_FOR_EVER = """
import signal, sys
from toys import Counting, small_agent
from rainbow_keras.callbacks import Checkpoints
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job may inherit "ignore"
small_agent().fit(Counting(), 10**9, callbacks=[Checkpoints(sys.argv[1], 10**9)], log_interval=50)
"""


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_a_signal_saves_a_checkpoint(tmp_path, number, code):
    with start_python("-c", TRAINS_FOR_EVER, tmp_path) as child:
        try:
            assert any(line.startswith("step 50") for line in child.stdout)
            child.send_signal(number)
            child.communicate(timeout=60)
        finally:
            child.kill()
    agent = RainbowAgent.load(Checkpoints.latest(tmp_path))
    assert child.returncode == code
    assert agent.step == agent.memory.get_state()["storage"]["nb_added"] >= 50


def learning_agent():
    per = {"memory_type": "per_proportional", "per_enable_is": True, "per_beta_steps": 60}
    return small_agent(nb_steps_warmup=10, exploration_steps=90, **per)


def test_the_csv_log(tmp_path):
    agent, path = learning_agent(), tmp_path / "log.csv"
    agent.fit(Counting(), 20, callbacks=[CSVLogger(path)], verbose=0)
    before = agent.metric_totals
    agent.fit(Counting(), 5, callbacks=[CSVLogger(path, append=True)], verbose=0)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["episode"], row["nb_steps"]) for row in rows] == [
        (str(i), str(5 * i + 5)) for i in range(5)
    ]
    assert rows[0]["loss"] == ""
    last = {name: float(value) for name, value in rows[-1].items()}
    assert (last["episode_score"], last["epsilon"], last["beta"]) == (15, 0.75, 0.65)
    for name in ("loss", "mean_q"):
        assert last[name] == pytest.approx((agent.metric_totals[name] - before[name]) / 5, rel=1e-4)
    assert last["steps_per_second"] > 0


def test_tensorboard(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    learning_agent().fit(Counting(), 20, callbacks=[TensorBoard(tmp_path)], verbose=0)
    log = events.EventAccumulator(str(tmp_path)).Reload()
    assert {"episode_score", "loss", "mean_q", "epsilon", "beta", "steps_per_second"} <= set(
        log.Tags()["tensors"]
    )
    assert [event.step for event in log.Tensors("episode_score")] == [5, 10, 15, 20]


def test_without_tensorboard_the_error_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.summary", None)
    with pytest.raises(ImportError, match="pip install tensorboard"):
        TensorBoard("logs")
