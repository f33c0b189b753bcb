import contextlib
import sys
import threading
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import vector
from toys import run_python, small_agent

from rainbow_keras.envs import make


@pytest.mark.parametrize(
    ("old", "new", "arguments"),
    [
        ("Pendulum-v0", "Pendulum-v1", {}),
        ("FrozenLake-v0", "FrozenLake-v1", {}),
        (
            "BreakoutDeterministic-v4",
            "ALE/Breakout-v5",
            {"frameskip": 4, "repeat_action_probability": 0},
        ),
        (
            "PongDeterministic-v0",
            "ALE/Pong-v5",
            {"frameskip": 4, "repeat_action_probability": 0.25},
        ),
        ("Breakout-ram-v4", "ALE/Breakout-v5", {"frameskip": (2, 5), "obs_type": "ram"}),
    ],
)
def test_an_old_id_resolves_and_says_so_once(old, new, arguments, monkeypatch):
    monkeypatch.setattr(make, "_announced", set())
    with warnings.catch_warnings(record=True, action="always") as caught:
        make.make_env(old)
        spec = make.make_env(old).spec
    assert spec.id == new
    assert arguments.items() <= spec.kwargs.items()
    assert sum(f"{old} no longer exists; using {new}" in str(w.message) for w in caught) == 1


def test_an_atari_id_needs_no_import():
    code = "from rainbow_keras import make_env; print(make_env('ALE/Pong-v5').action_space.n)"
    assert run_python("-c", code)[0] == "6\n"


def test_an_unknown_id_suggests_a_known_one():
    with pytest.raises(ValueError, match="Did you mean: `CartPole`"):
        make.make_env("CartPol-v1")


def test_several_envs():
    assert np.shape(make.make_env("CartPole-v1", 3).reset(seed=0)[0]) == (3, 4)


@pytest.mark.filterwarnings("ignore:.*no longer exists")
def test_blackjack_is_the_card_game():
    assert make.make_env("Blackjack-v0").spec.id == "Blackjack-v1"


@pytest.mark.filterwarnings("ignore:No update ran")
@pytest.mark.parametrize(
    "new_env",
    [
        lambda **own: make.make_env("troubled:Counting-v0", **own),
        lambda **own: make.make_env("troubled:Counting-v0", 2, vectorization_mode="async", **own),
        lambda **own: vector.DictInfoToList(make.make_env("troubled:Counting-v0", 2, **own)),
        lambda **own: vector.NormalizeObservation(
            make.make_env("troubled:Counting-v0", 2, autoreset_mode="NextStep", **own)
        ),
    ],
)
def test_arguments_wrappers_and_processes(new_env):
    doubled = lambda env: gym.wrappers.TransformReward(env, lambda r: 2 * r)  # noqa: E731
    env = new_env(lengths=[3], wrappers=[doubled, ["ClipReward", {"max_reward": 5}]])
    assert small_agent().fit(env, 12, verbose=0).history["episode_score"] == [2 + 4 + 5] * 4
    env.close()


def test_spawned_processes_know_the_ids_that_were_registered_here(monkeypatch):
    class Walk(gym.Env):
        observation_space = gym.spaces.Discrete(9)
        action_space = gym.spaces.Discrete(2)

        def __init__(self, start):
            self.start = start

        def reset(self, *, seed=None, options=None):
            return self.start, {}

    monkeypatch.setattr(sys.modules["__main__"], "Walk", Walk, raising=False)  # as in a notebook
    for spec in [
        EnvSpec("Walk-v0", "__main__:Walk", kwargs={"start": 7}),
        EnvSpec("Outer-v0", lambda: gym.make("Walk-v0")),
        EnvSpec("Unpicklable-v0", Walk, kwargs={"start": threading.Lock()}),
    ]:
        monkeypatch.setitem(gym.registry, spec.id, spec)
    options = {"vectorization_mode": "async", "vector_kwargs": {"context": "spawn"}}
    with contextlib.closing(make.make_env("Outer-v0", 1, **options)) as envs:
        assert envs.reset()[0].tolist() == [7]
