import warnings

import numpy as np
import pytest
from toys import run_python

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
