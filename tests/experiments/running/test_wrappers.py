"""A run's score is true, whatever wraps its env."""

import json

import gymnasium as gym
import pytest
from runs import QUICK
from toys import Counting

from rainbow_keras.envs.raw_reward import RAW_REWARD
from rainbow_keras.experiments import evaluate, resume, sweep, train
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.running.building import new_env

ENV = "troubled:Counting-v0"


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        (train, {"wrappers": ["NormalizeObservation"]}),
        (train, {"wrappers": ["NormalizeReward", ["TimeLimit", {"max_episode_steps": 3}]]}),
        (train, {"wrappers": ["NormalizeObservation"], "nb_envs": 2}),
        (train, {"wrappers": ["NormalizeReward"], "nb_envs": 2, "vectorization_mode": "async"}),
        (train, {"env": lambda: gym.wrappers.NormalizeObservation(Counting())}),
        (sweep, {"wrappers": ["NormalizeObservation"]}),
    ],
)
def test_running_statistics_are_refused_for_our_own_scaling(tmp_path, command, arguments):
    with pytest.raises(ValueError, match="scale_observations and scale_returns"):
        command("dqn", tmp_path, **{"env": ENV} | arguments)
    assert not list(tmp_path.iterdir())


def test_frozen_statistics_are_taken(tmp_path):
    def frozen():
        env = gym.wrappers.NormalizeObservation(Counting())
        env.update_running_mean = False
        return env

    assert train("dqn", tmp_path, env=frozen, steps=30, verbose=0, **QUICK)["test"]["mean"] == 15


def test_an_earlier_run_with_running_statistics_opens_with_a_warning(tmp_path):
    train("dqn", tmp_path, env=ENV, steps=30, verbose=0, **QUICK)
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["recipe"]["wrappers"] = ["NormalizeObservation"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="statistics were not saved"):
        assert evaluate(tmp_path)["mean"] == 15
        assert resume(tmp_path, steps=40, verbose=0)["steps"] == 40


@pytest.mark.parametrize(
    ("wrappers", "seen", "raw"),
    [
        ([["ClipReward", {"max_reward": 1}]], [1, 1], [1, 2]),
        ([["MaxAndSkipObservation", {"skip": 2}], "troubled:Shaping"], [-1, -1], [1 + 2, 3 + 4]),
    ],
)
def test_a_step_tells_what_the_env_itself_paid(wrappers, seen, raw):
    with new_env(Recipe.make("dqn", {"env": ENV, "wrappers": wrappers}), {}) as env:
        env.reset()
        steps = [env.step(0) for _ in range(2)]
    assert [step[1] for step in steps] == seen
    assert [step[4][RAW_REWARD] for step in steps] == raw
