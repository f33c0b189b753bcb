"""The settings behind `RainbowAgent.for_env`, fitted to an env's shapes and to nothing else."""

from typing import Any

import numpy as np

from rainbow_keras.checks import Whole
from rainbow_keras.envs import env_actions, spaces
from rainbow_keras.settings import Config, require_effect
from rainbow_keras.settings.values import DISTRIBUTIONS

# docs/results.md has the measurements behind these.
RAINBOW: dict[str, Any] = {
    "enable_double_dqn": True,
    "enable_dueling_network": True,
    "enable_c51": True,
    "multireward_steps": 3,
    "cut_at_exploration": True,
    "per_enable_is": True,
    "scale_observations": True,
    "scale_returns": True,
    "hidden_layers": [128, 64],
    "layer_norm": True,
    "batch_size": 128,
    "train_interval": 8,
    "nb_steps_warmup": 2_000,
    "target_model_update": 400,
    "learning_rate": 2e-3,
    "final_learning_rate": 2e-5,
    "max_random_steps": 100,
    "final_epsilon": 0.005,
    "learning_rate_steps": None,
    "exploration_steps": None,
    "per_beta_steps": None,
}

_FOR_GRIDS: dict[str, Any] = {
    "grid_encoder": [[16, 3, 1]],
    "hidden_layers": [128],
    "batch_size": 32,
    "learning_rate": 1e-3,
}

_FOR_IMAGES: dict[str, Any] = {
    "enable_image_layer": True,
    "image_encoder": "compact",
    "pad_images": True,
    "hidden_layers": [256],
    "batch_size": 32,
    "target_model_update": 1_000,
    "learning_rate": 4e-4,
}

_FOR_BRANCHES: dict[str, Any] = {"hidden_layers": [256, 256], "dense_units": 128}

# Every value of every branch has its own atoms, and 51 for each would take most of the time.
_MANY_VALUES, _FEWER_ATOMS = 32, 15

# Each player must also learn to answer the moves that it would never make itself.
_FOR_SELF_PLAY: dict[str, Any] = {"final_epsilon": 0.2, "max_random_steps": 1, "gamma": 0.95}
# Positions are many and cheap, so fresh ones teach more than replaying old ones.
_FOR_BOARDS: dict[str, Any] = {
    "grid_encoder": [[128, 4, 1]],
    "batch_size": 128,
    "train_interval": 32,
    "memory_max_size": 300_000,
    "target_model_update": 2_000,
    "learning_rate": 2e-3,
}

# A batch and the memory count sequences.
_FOR_RECURRENCE: dict[str, Any] = {
    "batch_size": 8,
    "memory_max_size": 4_000,
    "train_interval": 16,
    "multireward_steps": 5,
}

# A whole Q-network leaves no room for our head.
_OUR_HEAD = ("enable_dueling_network", "enable_noisynet", "scale_returns", *DISTRIBUTIONS)

PARTS = ("processor", "memory", "model", "torso", "policy", "test_policy", "observation_space")


def rainbow_before(changes: dict[str, Any]) -> dict[str, Any]:
    """The defaults that `changes` go on top of, less those that would undo one of them."""
    settings = dict(RAINBOW)
    if any(changes.get(name) for name in DISTRIBUTIONS):
        settings |= dict.fromkeys(DISTRIBUTIONS, False)
    if {"v_min", "v_max"} & changes.keys():
        settings |= {"scale_returns": False, "v_min": -100.0, "v_max": 100.0}
    if changes.get("epsilon_decay", "linear") != "linear":
        settings["exploration_steps"] = Config.exploration_steps
    return settings


def settings_for(env: Any, changes: dict[str, Any], bins: int | None) -> dict[str, Any]:
    """All the arguments of `for_env`'s agent."""
    told: dict[str, Any] = {}
    processor = changes.get("processor")
    if "input_shape" not in changes and "observation_space" not in changes:
        leave_out = Config(nb_actions=1, leave_out=changes.get("leave_out", ())).leave_out
        fields = spaces.observed_fields(env, processor, leave_out)
        told["observation_space"] = [field.to_json() for field in fields]
    if not changes.keys() & {"nb_actions", "action_branches"}:
        nb_bins = env_actions.BINS if bins is None else Whole(2)("action_bins", bins)
        told |= env_actions.offered(env, processor, nb_bins)
        if "nb_actions" not in told:
            raise ValueError("Pass nb_actions=: neither the env nor the processor states it.")
    is_box = spaces.is_a(spaces.single_space(env, "action"), "Box")
    if bins is not None and not (is_box and told.get("action_branches")):
        raise ValueError("action_bins is for Box actions that no processor numbers. Drop it.")
    if (getattr(env, "metadata", None) or {}).get(spaces.TWO_PLAYERS):
        told["enable_self_play"] = True
    settings = fitted_to(told.get("observation_space"), told | changes) | told | changes
    chosen = Config.from_settings({k: v for k, v in settings.items() if k not in PARTS})
    require_effect(changes, settings | vars(chosen))
    return settings


def fitted_to(observation_space: Any, changes: dict[str, Any]) -> dict[str, Any]:
    settings, fields = rainbow_before(changes), spaces.fields_of(observation_space)
    own_network = changes.get("model") is not None or changes.get("torso") is not None
    if np.size(branches := changes.get("action_branches", 0)) > 1:
        settings |= _FOR_BRANCHES
        if np.sum(branches) > _MANY_VALUES and (settings | changes)["enable_c51"]:
            settings["nb_atoms"] = _FEWER_ATOMS
    settings |= _FOR_SELF_PLAY if changes.get("enable_self_play") else {}
    if any(field.looks_like_grid for field in fields):
        settings |= _FOR_GRIDS | (_FOR_BOARDS if changes.get("enable_self_play") else {})
    if any(field.looks_like_image for field in fields):
        settings |= _FOR_IMAGES | {"enable_image_layer": not own_network}
        settings["remove_background"] = not (own_network or changes.get("invert_image"))
        settings["frame_differences"] = settings["remove_background"] and (
            changes.get("window_length", 1) != 1
        )
    if changes.get("enable_recurrence"):
        settings |= _FOR_RECURRENCE | {"hidden_layers": settings["hidden_layers"][:1]}
    if own_network:
        settings |= {"hidden_layers": [], "scale_observations": False}
    if changes.get("model") is not None:
        settings |= dict.fromkeys(_OUR_HEAD, False)
    return settings
