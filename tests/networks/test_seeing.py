"""Whatever `for_env` takes an observation for, its network can see all of it."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from hypothesis import example, given, settings
from hypothesis import strategies as st
from toys import Sampled, batch_of

from rainbow_keras import RainbowAgent

SIDES = st.sampled_from([3, 7, 16, 19, 30, 33, 38])
SHAPES = st.tuples(SIDES) | st.tuples(SIDES, SIDES) | st.tuples(SIDES, SIDES, st.integers(1, 3))
RANGES = st.sampled_from(
    [
        *((np.uint8, *ends) for ends in [(0, 255), (0, 1), (200, 210)]),
        *((np.float32, *ends) for ends in [(0, 1), (-9, 9), (0, 1e-9), (-1e20, 1e20), (999, 1e3)]),
        (np.int64, -5, 10**6),
        (np.bool_, 0, 1),
    ]
)


@settings(max_examples=12)
@given(SHAPES, RANGES)
@example((30, 16), (np.float32, -9, 9))
@example((19, 19, 17), (np.uint8, 0, 1))
@example((38, 38, 1), (np.uint8, 0, 1))
@example((64, 64, 3), (np.uint8, 0, 255))
@example((3, 38, 33), (np.float32, 0, 1))
def test_every_entry_moves_the_q_values_at_a_usable_scale(shape, limits):
    dtype, low, high = limits
    space = Box(low, high, shape, dtype, seed=0)
    plain = {"enable_c51": False, "scale_returns": False, "enable_dueling_network": False}
    agent = RainbowAgent.for_env(Sampled(space), seed=0, **plain)
    windows = np.array([[space.sample()] for _ in range(32)], "float32")
    agent._learner.online.adapt_to(batch_of(windows))

    # As floats from the first layer on, so that a gradient reaches bytes too.
    model = keras.models.clone_model(
        agent.model, keras.Input(windows.shape[1:]), clone_function=lambda layer: layer
    )
    with tf.GradientTape() as tape:
        tape.watch(inputs := tf.constant(windows))
        q_values = model(inputs)[:, 0]
    effects = (high - low) * np.abs(tape.gradient(q_values, inputs).numpy(), dtype=float).max(
        axis=0
    )
    assert effects.min() > 0
    assert 0.03 < np.linalg.norm(effects) < 300


def test_labels_take_an_input_each():
    space = MultiDiscrete([2] * 20 + [5_000], start=[-1] * 20 + [7])
    agent = RainbowAgent.for_env(Sampled(space))
    first = agent.model.get_layer("shared_0")
    observation = np.array([[[-1] * 19 + [0, 9]]])
    seen = keras.Model(agent.model.input, first.input)(observation)[0]
    assert (len(seen), np.flatnonzero(seen).tolist()) == (5_040, [*range(0, 38, 2), 39, 42])
    with pytest.raises(ValueError, match="outside observation_space"):
        agent.act([1] * 20 + [9])


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Sampled(Discrete(10**9)), "limit is 100,000,000"),
        (Sampled(Discrete(2), Discrete(10**7)), "limit is 100,000,000"),
        (Sampled(Box(0, 255, (2_160, 3_840, 3), np.uint8)), "limit is 100,000,000"),
        (Sampled(Box(1e9, 1e9 + 60, (2,), np.float64)), "Subtract its lower bound"),
    ],
)
def test_what_cannot_be_seen_is_refused_at_once(env, message):
    with pytest.raises(ValueError, match=message):
        RainbowAgent.for_env(env)
