import csv
import signal
import sys

import gymnasium as gym
import keras
import numpy as np
import pytest
from toys import Counting, OneState, play, same_weights, small_agent, start_python

from rainbow_keras import EpsGreedyQPolicy, RainbowAgent
from rainbow_keras.callbacks import (
    Checkpoints,
    CSVLogger,
    Evaluation,
    StopAfterEpisodes,
    StopWhenSolved,
    TensorBoard,
)
from rainbow_keras.callbacks.best_agent import BestAgentFile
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


def keep_best(path, env, seed=0, also=(), **test_arguments):
    """Runs a script from its start, and returns the seed of the agent that is then at `path`."""
    evaluation = Evaluation(env, interval=5, nb_episodes=1, best_path=path, **test_arguments)
    agent = small_agent(seed=seed)
    agent.fit(Counting(), 5, callbacks=[*also, evaluation], verbose=0)
    return RainbowAgent.load(path).config.seed


def test_a_second_run_replaces_the_best_agent_only_with_a_better_one(tmp_path):
    path = tmp_path / "best"
    keep_best(path, Counting([3]))
    before = path.read_bytes()
    with pytest.warns(UserWarning, match="earlier run's agent, which scored 6"):
        for seed, length in [(0, 2), (1, 2), (2, 3)]:
            keep_best(path, Counting([length]), seed)
            assert path.read_bytes() == before
        assert keep_best(path, Counting([4]), seed=3) == 3


def test_a_better_agent_that_another_run_saves_meanwhile_stays(tmp_path):
    path = tmp_path / "best"
    other_run = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: keep_best(path, Counting([9]), seed=7)
    )
    assert keep_best(path, Counting([2]), also=[other_run]) == 7


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda path: path.write_text("my thesis"), "not a checkpoint"),
        (lambda path: small_agent().save(path), "no recorded score"),
        (lambda path: small_agent().save(path, notes={"mean_score": 0}), "which env"),
        (lambda path: keep_best(path, OneState()), "scored on .*OneState"),
        (lambda path: keep_best(path, Counting(), nb_max_episode_steps=1), "nb_max_episode_steps"),
    ],
)
def test_a_best_path_with_no_comparable_score_is_refused_at_once(tmp_path, write, reason):
    path = tmp_path / "best"
    write(path)
    before = path.read_bytes()
    agent = small_agent()
    with pytest.raises(FileExistsError, match=reason):
        agent.fit(Counting(), 9, callbacks=[Evaluation(Counting(), 5, best_path=path)], verbose=0)
    assert (agent.step, path.read_bytes()) == (0, before)


def test_a_score_is_compared_only_on_an_env_that_was_made_alike(tmp_path):
    agent = small_agent()

    def best_file(env):
        return BestAgentFile(tmp_path / "best", env, {})

    best_file(gym.make("CartPole-v1")).save(agent, 500.0)
    for alike in (
        gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1", render_mode="rgb_array")),
        gym.make_vec("CartPole-v1", 2, "sync"),
    ):
        assert best_file(alike).score(agent) == 500
    for other in (
        gym.make("Acrobot-v1"),
        gym.make("CartPole-v1", max_episode_steps=900),
        gym.make("CartPole-v1", sutton_barto_reward=True),
        gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 100 * reward),
    ):
        with pytest.raises(FileExistsError, match="scored on"):
            best_file(other).score(agent)


def test_a_resumed_run_goes_on_with_a_best_file_that_names_no_env(tmp_path):
    agent = small_agent()
    agent.fit(Counting(), 5, verbose=0)
    agent.save(tmp_path / "best", notes={"mean_score": 99.0})
    evaluation = Evaluation(Counting(), 5, 1, best_path=tmp_path / "best")
    agent.fit(Counting(), 5, callbacks=[evaluation], verbose=0)
    assert (evaluation.best_score, RainbowAgent.load(tmp_path / "best").step) == (99, 5)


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


@pytest.mark.parametrize("tensorboard_comes_first", [True, False])
def test_tensorboard_gets_evaluations_and_the_rate_in_use(tmp_path, tensorboard_comes_first):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    tensors = pytest.importorskip("tensorboard.util.tensor_util")
    callbacks = [TensorBoard(tmp_path), Evaluation(Counting([2, 3]), interval=7, nb_episodes=1)]
    if not tensorboard_comes_first:
        callbacks.reverse()
    rates = {"learning_rate": 0.01, "final_learning_rate": 0.0001, "learning_rate_steps": None}
    agent = small_agent(nb_steps_warmup=8, **rates)
    agent.fit(Counting(), 20, callbacks=callbacks, verbose=0)
    log = events.EventAccumulator(str(tmp_path), {"tensors": 0}).Reload()

    def logged(name):
        return {e.step: float(tensors.make_ndarray(e.tensor_proto)) for e in log.Tensors(name)}

    assert logged("evaluation_score") == {7: 3, 14: 6}
    rate = logged("learning_rate")
    assert rate[5] == pytest.approx(0.01)
    assert rate[20] < 0.001 < rate[15] < rate[10]


def test_without_tensorboard_the_error_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.summary", None)
    with pytest.raises(ImportError, match="pip install tensorboard"):
        TensorBoard("logs")
