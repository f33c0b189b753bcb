"""The small agents whose checkpoints and weights version 0.3 stored in tests/fixtures/v3."""

import keras
import numpy as np
from games import Masked, Sticks
from gymnasium.spaces import Box, MultiDiscrete
from toys import Counting, Sampled

from rainbow_keras import DiscreteActionProcessor

SMALL = {"nb_steps_warmup": 20, "batch_size": 4, "train_interval": 2, "memory_max_size": 64}
SMALL |= {"target_model_update": 10, "jit_compile": False, "seed": 0}
NARROW = SMALL | {"hidden_layers": [4], "dense_units": 4, "nb_atoms": 5}
VECTOR = Box(-1, 1, (2,))


def own_model():
    keras.utils.set_random_seed(0)
    layers = [keras.Input((1, 3)), keras.layers.Flatten(), keras.layers.Dense(3)]
    return Counting(), SMALL | {"model": keras.Sequential(layers)}


def numbered():
    env = Sampled(VECTOR, MultiDiscrete([2, 3]))
    return env, NARROW | {"processor": DiscreteActionProcessor(env.action_space)}


RECURRENT = {"enable_recurrence": True, "recurrent_units": 4}
RECURRENT |= {"sequence_length": 4, "burn_in_steps": 2}

# Each function gives an env, and the changes to `for_env`'s defaults.
AGENTS = {
    "branches": lambda: (Masked(), NARROW),
    "whole_numbers": lambda: (Sampled(VECTOR, Box(0, 5, (1,), int)), NARROW),
    "numbered": numbered,
    "self_play": lambda: (Sticks(), NARROW | {"enable_self_play": True}),
    "recurrent": lambda: (Counting((9,)), NARROW | RECURRENT),
    "image": lambda: (
        Sampled(Box(0, 255, (16, 16), np.uint8)),
        NARROW | {"image_encoder": [[2, 4, 4]], "window_length": 2},
    ),
    "own_model": own_model,
}


def observed(agent, env):
    """The actions of a short episode, and what the network's model gives for inputs of 1."""
    agent.reset_states()
    observation, info = env.reset(seed=5)
    actions = []
    reward = 0.0
    for _ in range(2):
        mask = env.action_masks() if hasattr(env, "action_masks") else info.get("action_mask")
        action = agent.act(observation, mask, reward=reward)
        actions.append(np.asarray(action).tolist())
        observation, reward, _, _, info = env.step(action)
    ones = [np.ones((1, *each.shape[1:]), each.dtype) for each in agent.model.inputs]
    model = agent.model
    if any(layer.name == "ranked" for layer in model.layers):  # the scores that branches act by
        model = keras.Model(model.inputs[0], model.get_layer("ranked").input[1])
    outputs = keras.tree.flatten(model(ones if len(ones) > 1 else ones[0]))[0]
    return {"actions": actions, "outputs": np.array(outputs)[0].tolist()}
