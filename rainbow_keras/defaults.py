"""The settings behind `RainbowAgent.for_env`, fitted to an env's shapes and to nothing else."""

import numpy as np

from rainbow_keras.observations import Field
from rainbow_keras.settings import Config
from rainbow_keras.settings.documenting import Argument
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.settings.values import DISTRIBUTIONS
from rainbow_keras.type_aliases import Settings

# docs/results.md has the measurements behind these.
RAINBOW: Settings = {
    "enable_double_dqn": True,
    "enable_dueling_network": True,
    "enable_c51": True,
    "multireward_steps": None,
    "cut_at_exploration": True,
    "per_enable_is": True,
    "scale_observations": True,
    "scale_returns": True,
    "hidden_layers": [128, 64],
    "layer_norm": True,
    "batch_size": 128,
    "train_interval": None,
    "nb_steps_warmup": None,
    "target_model_update": None,
    "learning_rate": 2e-3,
    "final_learning_rate": 2e-5,
    "max_random_steps": 100,
    "share_of_holding_episodes": 0.5,
    "explore_on_revisit": True,
    "final_epsilon": 0.005,
    "learning_rate_steps": None,
    "exploration_steps": None,
    "per_beta_steps": None,
}

# The updates of images, games and recurrence cost far more, so their short runs make no more of
# them. An observation that comes again may not be the same state there, so every hold is kept.
_AT_ONE_PACE: Settings = {
    **vars(LONG_RUN),
    "share_of_holding_episodes": 1.0,
    "explore_on_revisit": False,
}

# What is learned of one category says nothing of another, so the agent has to try them all.
_FOR_ONE_CATEGORY: Settings = {"final_epsilon": 0.02}

_FOR_GRIDS: Settings = {
    "grid_encoder": [[16, 3, 1]],
    "hidden_layers": [128],
    "batch_size": 32,
    "learning_rate": 1e-3,
}

# Many moves on a grid change nothing, and their values are nearly the best move's. Whole n-step
# returns tell them apart sooner.
_FOR_GRIDS_OF_ONE_PLAYER: Settings = {"cut_at_exploration": False}

# Where a grid's reward is also rare, a wasted move must cost more than the network's error, or the
# greedy policy stands still. At a gamma of 0.99 it costs only 1% of the value.
_FOR_GRIDS_WITH_RARE_REWARDS: Settings = {"gamma": 0.9, "memory_type": "per_proportional"}

_FOR_IMAGES: Settings = {
    "enable_image_layer": True,
    "image_encoder": "compact",
    "pad_images": True,
    "hidden_layers": [256],
    "batch_size": 32,
    "target_model_update": 1_000,
    "learning_rate": 4e-4,
}

# One network has to learn the way from every state to every goal, so it is larger.
_FOR_HINDSIGHT: Settings = {"hidden_layers": [256, 256]}

# After a short warm-up, or with many updates on few steps, branches settle on poor choices.
_FOR_BRANCHES: Settings = {**vars(LONG_RUN), "hidden_layers": [256, 256], "dense_units": 128}

# Every choice of every branch has its own atoms, and 51 for each would take most of the time.
_MANY_VALUES = 32
_FEWER_ATOMS = 15

# With hundreds of actions, their atoms would be nearly all of the network.
_MANY_ACTIONS = 256
_OF_C51 = {"nb_atoms", "v_min", "v_max"}  # whoever gives one of these wants C51
_FOR_MANY_ACTIONS: Settings = {"enable_c51": False}

# Each player must also learn to answer the moves that it would never make itself.
_FOR_SELF_PLAY: Settings = {"final_epsilon": 0.2, "max_random_steps": 1, "gamma": 0.95}
# Positions are many and cheap, so fresh ones teach more than replaying old ones.
_FOR_BOARDS: Settings = {
    "grid_encoder": [[128, 4, 1]],
    "batch_size": 128,
    "train_interval": 32,
    "memory_max_size": 300_000,
    "target_model_update": 2_000,
    "learning_rate": 2e-3,
}

# A board as large as chess's would make those filters slow, and that memory several gigabytes.
_LARGE_BOARD = 2_000  # numbers
_FOR_LARGE_BOARDS: Settings = {"grid_encoder": [[32, 4, 1]], "memory_max_size": 50_000}

# A batch and the memory count sequences.
_FOR_RECURRENCE: Settings = {
    "batch_size": 8,
    "memory_max_size": 4_000,
    "train_interval": 16,
    "multireward_steps": 5,
}

# A whole Q-network leaves no room for our head.
_OUR_HEAD = ("enable_dueling_network", "enable_noisynet", *DISTRIBUTIONS)

# The one argument of `for_env` that the constructor lacks.
ACTION_BINS = Argument(
    "action_bins",
    int | None,
    None,
    "The most values that each dimension of a `Box` action gets. With `None`, floats get 5, and "
    "integers get every whole number, up to 101 of them.",
)

# The constructor's arguments that are objects, and not settings.
PARTS = (
    "processor",
    "memory",
    "model",
    "torso",
    "policy",
    "test_policy",
    "observation_space",
    "loss_terms",
    "episode_rewriters",
)


def fitted_to(fields: list[Field], given: Settings) -> Settings:
    """The defaults for these observations, beside the arguments that are given already."""
    settings = rainbow_before(given)
    has_image = any(field.looks_like_image for field in fields)
    if has_image or given.get("enable_self_play") or given.get("enable_recurrence"):
        settings |= _AT_ONE_PACE
    elif len(fields) == 1 and fields[0].categories and not fields[0].shape:
        settings |= _FOR_ONE_CATEGORY
    has_own_network = given.get("model") is not None or given.get("torso") is not None
    branches = given.get("action_branches") or ()
    if np.size(branches) > 1:
        settings |= _FOR_BRANCHES
        if np.sum(branches) > _MANY_VALUES and (settings | given)["enable_c51"]:
            settings["nb_atoms"] = _FEWER_ATOMS
    elif (given.get("nb_actions") or 0) > _MANY_ACTIONS and not given.keys() & _OF_C51:
        settings |= _FOR_MANY_ACTIONS
    if given.get("enable_self_play"):
        settings |= _FOR_SELF_PLAY
    if given.get("enable_hindsight"):
        settings |= _FOR_HINDSIGHT
    settings |= _for_pictures(fields, given, has_own_network)
    if given.get("enable_recurrence"):
        settings |= _FOR_RECURRENCE | {"hidden_layers": settings["hidden_layers"][:1]}
    if has_own_network:
        settings |= {"hidden_layers": [], "scale_observations": False}
    if given.get("model") is not None:
        settings |= dict.fromkeys(_OUR_HEAD, False)
    return settings


def rainbow_before(changes: Settings) -> Settings:
    """The defaults that `changes` go on top of, less those that would undo one of them."""
    settings = dict(RAINBOW)
    if any(changes.get(name) for name in DISTRIBUTIONS):
        settings |= dict.fromkeys(DISTRIBUTIONS, False)
    if {"v_min", "v_max"} & changes.keys():
        settings |= {"scale_returns": False, "v_min": -100.0, "v_max": 100.0}
    if changes.get("epsilon_decay", "linear") != "linear":
        settings["exploration_steps"] = Config.exploration_steps
    return settings


def _for_pictures(fields: list[Field], given: Settings, has_own_network: bool) -> Settings:
    """The defaults for grids and images, if the observation has any."""
    settings: Settings = {}
    if any(field.looks_like_grid for field in fields):
        settings |= _FOR_GRIDS
        if given.get("enable_self_play"):
            settings |= _FOR_BOARDS
            if any(np.prod(each.shape) > _LARGE_BOARD for each in fields if each.looks_like_grid):
                settings |= _FOR_LARGE_BOARDS
        else:
            settings |= _FOR_GRIDS_OF_ONE_PLAYER
            if given.get("enable_deep_exploration"):
                settings |= _FOR_GRIDS_WITH_RARE_REWARDS
    if any(field.looks_like_image for field in fields):
        removes_background = not (has_own_network or given.get("invert_image"))
        settings |= _FOR_IMAGES
        settings["enable_image_layer"] = not has_own_network
        settings["remove_background"] = removes_background
        settings["frame_differences"] = removes_background and given.get("window_length", 1) != 1
    return settings
