"""An observation's keys become the names of the network's inputs, whatever they are."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from toys import Sampled

from rainbow_keras import RainbowAgent
from rainbow_keras.networks.naming import rename_clashing_layers
from rainbow_keras.observations import fields_like

VECTOR = gym.spaces.Box(-1, 1, (2,))
SMALL = {"hidden_layers": [4], "dense_units": 4, "nb_atoms": 3, "jit_compile": False}


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"a.b": VECTOR, "a": gym.spaces.Dict(b=VECTOR)}, r"\['a'\]\['b'\] and .*\['a.b'\]"),
        ({"a.b": VECTOR, "a/b": VECTOR}, r"\['a.b'\] and .*\['a/b'\]"),
        ({"a.0": VECTOR, "a": gym.spaces.Tuple([VECTOR])}, r"\['a'\]\[0\] and .*\['a.0'\]"),
    ],
)
def test_keys_that_give_one_name_are_both_named_in_the_refusal(parts, named):
    with pytest.raises(ValueError, match=f"{named}.*Rename"):
        RainbowAgent.for_env(Sampled(gym.spaces.Dict(parts)))


def test_an_image_may_have_a_key_that_tensorflow_refuses_as_a_name():
    image = gym.spaces.Box(0, 255, (16, 16), np.uint8)
    space = gym.spaces.Dict({"caméra 1:left": image, "_depth": image})
    agent = RainbowAgent.for_env(Sampled(space), window_length=2, **SMALL)
    assert np.isfinite(agent.compute_q_values([space.sample(), space.sample()])).all()


@pytest.mark.parametrize("key", [np.int64(3), ("arm", 1)])
def test_keys_that_json_lacks_survive_a_checkpoint(key, tmp_path):
    space = gym.spaces.Dict({key: VECTOR})
    agent, state = RainbowAgent.for_env(Sampled(space), **SMALL), [space.sample()]
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent")
    np.testing.assert_array_equal(loaded.compute_q_values(state), agent.compute_q_values(state))


def test_keys_may_mix_numbers_and_strings():
    assert [field.path for field in fields_like({"a": 0.0, 1: 0.0})] == [(1,), ("a",)]


def test_our_layers_and_inputs_give_way_to_the_observations_keys():
    observed = [keras.Input((1,), name=key) for key in ("reward", "hidden", "hidden_")]
    ours = keras.Input((1,), name="reward")
    joined = keras.layers.Concatenate(name="joined")([*observed, ours])
    output = keras.layers.Dense(1, name="hidden")(joined)
    rename_clashing_layers(observed, [output])
    model = keras.Model([*observed, ours], output)
    assert [tensor.name for tensor in model.inputs] == ["reward", "hidden", "hidden_", "reward_"]
    assert [layer.name for layer in model.layers[-2:]] == ["joined", "hidden__"]
