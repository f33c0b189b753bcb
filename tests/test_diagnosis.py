"""Each planted bug gets its own finding and no other, and a healthy run gets none."""

import json
import warnings

import bugs
import gymnasium as gym
import keras
import numpy as np
import pytest
from runs import QUICK
from toys import ROOT, same_weights

from rainbow_keras import LearningWarning, RainbowAgent, cli, experiments
from rainbow_keras.diagnosis import CHECKS

# Small, and with enough updates to be judged. One shape is compiled once for all of them.
SMALL = {"hidden_layers": [32], "dense_units": 16, "batch_size": 32, "enable_c51": False}
SMALL |= {"nb_steps_warmup": 600, "train_interval": 4, "target_model_update": 100, "gamma": 0.9}


def sixteen(make):
    return gym.vector.SyncVectorEnv([make] * 16, autoreset_mode="SameStep")


def findings(make, nb_steps=4_400, **changes):
    envs = sixteen(make)
    agent = RainbowAgent.for_env(envs, **SMALL | {"seed": 0} | changes)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = agent.fit(envs, nb_steps, verbose=0).findings
    ours = [each for each in caught if each.category is LearningWarning]
    assert [(str(each.message), each.filename) for each in ours] == [
        (text, __file__) for text in found.values()
    ]
    return found


@pytest.mark.parametrize(
    ("make", "name", "words"),
    [
        (bugs.Unpaid, "no_reward", "Every reward in 4,400 steps was 0"),
        (bugs.Flat, "constant_reward", "Every reward was -1 and every episode took 30 steps"),
        (bugs.Frozen, "constant_observation", "never changed"),
        (bugs.Timed, "time_limit", "lasted 30 steps"),
        (bugs.FleetingGoal, "needs_memory", "enable_recurrence"),
        (bugs.without_velocities, "needs_memory", "window_length"),
        (bugs.HiddenGoal, "no_progress", "such as the goal"),
        (bugs.Sabotaged, "collapse", "and then fell"),
    ],
)
def test_a_bug_in_an_env_gets_its_finding_and_no_other(make, name, words):
    found = findings(make)
    assert list(found) == [name] and words in found[name]


def test_a_dead_layer_in_a_model_of_ones_own_is_found():
    dead = keras.layers.Dense(64, bias_initializer=keras.initializers.Constant(-50))
    torso = keras.Sequential(
        [keras.Input((1, 2)), keras.layers.Flatten(), dead, keras.layers.ReLU()]
    )
    assert list(findings(bugs.Corridor, torso=torso, hidden_layers=[])) == ["dead_units"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "iqn", "munchausen"])
def test_any_network_can_be_asked_and_raises_no_alarm(kind):
    inner = keras.layers.TimeDistributed(keras.layers.Dense(8, "relu"))
    torso = keras.Sequential([keras.Input((2, 2)), inner, keras.layers.LSTM(16, "relu")])
    changes = {"torso": torso, "window_length": 2} if kind == "lstm" else {f"enable_{kind}": True}
    assert not findings(bugs.Corridor, **changes)


def test_values_that_cannot_keep_up_are_found():
    found = findings(
        lambda: gym.wrappers.TransformReward(bugs.Drift(), lambda r: 9 + r),
        gamma=0.99,
        target_model_update=10_000,
    )
    assert list(found) == ["wrong_values"]


@pytest.mark.parametrize("make", [bugs.Corridor, bugs.Drift, bugs.WithClock, bugs.WithDial])
def test_a_healthy_twin_gets_no_finding(make):
    assert not findings(make)


@pytest.mark.slow
def test_a_window_that_holds_what_is_missing_is_memory_enough():
    assert "needs_memory" not in findings(bugs.without_velocities, window_length=2)


def test_a_run_too_short_to_judge_gets_no_finding():
    assert not findings(bugs.Unpaid, 2_000)
    assert not findings(lambda: gym.make("MountainCar-v0", disable_env_checker=True))


def test_an_expert_who_always_gets_the_same_is_left_alone():
    agent = RainbowAgent.for_env(bugs.Flat(), **SMALL)
    agent.fit(sixteen(bugs.Flat), 700, verbose=0)
    envs = sixteen(bugs.Flat)
    assert not agent.fit(envs, 4_000, verbose=0).findings


@pytest.mark.slow
def test_the_diagnosis_leaves_the_course_of_training_unchanged(monkeypatch):
    def trained():
        agent = RainbowAgent.for_env(envs, **SMALL, seed=0, enable_noisynet=True)
        for nb_steps in (4_400, 200):
            agent.fit(envs, nb_steps, verbose=0)
        return agent.model

    envs = sixteen(bugs.Drift)
    diagnosed = trained()
    monkeypatch.setattr("rainbow_keras.diagnosis.CHECKS", [])
    assert same_weights(diagnosed, trained())


def test_the_command_prints_and_keeps_the_findings_and_random_plays_score(tmp_path, capsys):
    sets = [f"--set={key}={value}" for key, value in (SMALL | {"nb_envs": 16}).items()]
    command = ["train", "rainbow", "--env=bugs:Unpaid-v0", "--steps=4400", f"--out={tmp_path}"]
    assert cli.main([*command, *sets, "--set=test_episodes=2"]) == 0
    summary, printed = json.loads((tmp_path / "summary.json").read_text()), capsys.readouterr()
    assert f"warning: {summary['findings']['no_reward']}" in printed.err
    assert "Random play: 0.0" in printed.out


def test_any_envs_plot_has_a_line_for_random_play(tmp_path):
    env = "bugs:Corridor-v0"
    changes = QUICK | {"test_episodes": 20, "train_interval": 500}
    random = experiments.train("dqn", tmp_path, env=env, steps=2_000, verbose=0, **changes)[
        "random_play"
    ]
    # Each end is as likely as the other, and a walk takes 9 steps on average.
    assert abs(random["score"]) < 0.7 and 5 < random["episodes"] < 20
    experiments.plot(tmp_path, tmp_path / "plot.svg")
    assert "random policy (" in (tmp_path / "plot.svg").read_text("utf-8")


def test_an_error_about_a_nan_names_the_entry():
    agent = RainbowAgent(input_shape=(2, 3), nb_actions=2)
    with pytest.raises(ValueError, match=r"entry \[1, 0\] is nan, and 1 more"):
        agent.act(np.array([[0, 0, 0], [np.nan, 0, np.inf]]))


def test_the_page_explains_every_finding():
    page = (ROOT / "docs" / "not-learning.md").read_text("utf-8")
    assert all(f"`{name}`" in page for group in CHECKS for name in group)
