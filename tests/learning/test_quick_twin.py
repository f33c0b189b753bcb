"""oneDNN's kernels give the updates that TensorFlow's own do."""

import gymnasium as gym
import keras
import numpy as np
import pytest
from keras import layers
from toys import batch_of, small_agent

from rainbow_keras.learning import onednn

pytestmark = pytest.mark.skipif(not onednn.is_available(), reason="needs oneDNN on an x86 CPU")

SHAPE, WINDOW = (40, 36), 3
STATES = np.random.default_rng(0).integers(256, size=(2, 16, WINDOW, *SHAPE), dtype=np.uint8)
BUILT_IN = {
    "enable_image_layer": True,
    "image_encoder": [[16, 6, 2], [24, 3, 2]],
    "hidden_layers": [96],
}


def agent_with(**settings):
    space = gym.spaces.Box(0, 255, SHAPE, np.uint8)
    pixels = {"observation_space": space, "input_shape": None, "window_length": WINDOW}
    return small_agent(keras.optimizers.SGD(1.0), **pixels | {"jit_compile": None} | settings)


def grown_layer_by_layer():
    keras.utils.set_random_seed(0)
    torso = keras.Sequential([keras.Input((WINDOW, *SHAPE))])
    torso.add(layers.Permute((2, 3, 1)))
    torso.add(layers.Rescaling(1 / 255, offset=-0.5))
    torso.add(layers.Conv2D(16, (5, 4), (2, 1), "same", activation="relu"))
    torso.add(layers.Conv2D(4, 3, 3, activation="tanh"))
    return torso


def one_update(agent):
    """The Q-values to act on, the errors, and how far each weight moved."""
    before = agent.model.get_weights()
    q_values = agent._learner.online.q_values(STATES[0], explore=True)
    report = agent._learner.update(batch_of(*STATES, actions=1, rewards=5, discounts=0.9))
    moves = [new - old for new, old in zip(agent.model.get_weights(), before, strict=True)]
    return [q_values, report.errors, *moves]


def worst_difference(agent, reference):
    assert agent._learner.online.twin is not None and reference._learner.online.twin is None
    pairs = zip(one_update(agent), one_update(reference), strict=True)
    return max(np.linalg.norm(got - wanted) / np.linalg.norm(wanted) for got, wanted in pairs)


def test_the_built_in_network_learns_the_same():
    settings = BUILT_IN | {"enable_double_dqn": True, "enable_noisynet": True}
    assert worst_difference(*(agent_with(**settings, jit_compile=c) for c in (None, False))) < 1e-3


def test_a_users_torso_learns_the_same_where_only_some_layers_qualify():
    agents = (agent_with(torso=grown_layer_by_layer(), jit_compile=c) for c in (None, False))
    assert worst_difference(*agents) < 1e-3


@pytest.mark.skipif(not onednn.has_bfloat16(), reason="needs a CPU with bfloat16")
def test_bfloat16_rounds_the_update_and_leaves_the_weights_whole():
    settings = BUILT_IN | {"frame_differences": True, "bfloat16": True}
    halved, whole = (agent_with(**settings, jit_compile=c) for c in (None, False))
    assert 1e-3 < worst_difference(halved, whole) < 0.15
    assert {weight.dtype for weight in halved.model.weights} == {"float32"}


def test_bfloat16_is_float32_on_a_cpu_without_it(monkeypatch):
    monkeypatch.setattr(onednn, "has_bfloat16", lambda: False)
    settings = BUILT_IN | {"frame_differences": True, "bfloat16": True}
    assert worst_difference(*(agent_with(**settings, jit_compile=c) for c in (None, False))) < 1e-3


def test_small_convolutions_stay_in_xla():
    assert agent_with(**BUILT_IN | {"image_encoder": [[4, 4, 4]]})._learner.online.twin is None
