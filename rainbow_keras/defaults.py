"""The settings behind `RainbowAgent.for_env`: a full Rainbow, fitted to an env's shapes."""

from typing import Any

from rainbow_keras.config import canonical
from rainbow_keras.envs import spaces

# Ours, chosen on CartPole and Acrobot. The support holds any return of rewards within [-1, 1].
RAINBOW: dict[str, Any] = {
    "enable_double_dqn": True,
    "enable_dueling_network": True,
    "enable_noisynet": True,
    "enable_c51": True,
    "nb_atoms": 51,
    "v_min": -100.0,
    "v_max": 100.0,
    "multireward_steps": 3,
    "memory_type": "per_proportional",
    "per_enable_is": True,
    "hidden_layers": [64],
    "layer_norm": True,
    "dense_units": 64,
    "batch_size": 128,
    "train_interval": 4,
    "target_model_update": 200,
    "learning_rate": 1e-3,
    "final_learning_rate": 1e-4,
    "learning_rate_steps": 50_000,
    "final_epsilon": 0.02,
}

_FOR_IMAGES: dict[str, Any] = {
    "enable_image_layer": True,
    "image_encoder": "small",
    "hidden_layers": [256],
    "batch_size": 32,
    "target_model_update": 1_000,
    "learning_rate": 4e-4,
    "learning_rate_steps": 500_000,
}

_DISTRIBUTIONS = ("enable_c51", "enable_quantiles")

# A whole Q-network leaves no room for our head.
_OUR_HEAD = ("enable_dueling_network", "enable_noisynet", *_DISTRIBUTIONS)

PARTS = ("processor", "memory", "model", "torso", "policy", "test_policy", "observation_space")


def rainbow_before(changes: dict[str, Any]) -> dict[str, Any]:
    """The defaults that `changes` go on top of. Asking for one distribution turns the other off."""
    chosen = any(changes.get(name) for name in _DISTRIBUTIONS)
    return RAINBOW | (dict.fromkeys(_DISTRIBUTIONS, False) if chosen else {})


def settings_for(env: Any, changes: dict[str, Any]) -> dict[str, Any]:
    changes = canonical(changes, also=PARTS)
    processor = changes.get("processor")
    settings = rainbow_before(changes)
    if "input_shape" not in changes and "observation_space" not in changes:
        fields = spaces.observed_fields(env, processor)
        settings["observation_space"] = [field.to_json() for field in fields]
        if any(field.looks_like_image for field in fields):
            own_network = changes.get("model") is not None or changes.get("torso") is not None
            settings |= _FOR_IMAGES | {"enable_image_layer": not own_network}
    if changes.get("torso") is not None:
        settings["hidden_layers"] = []
    if changes.get("model") is not None:
        settings |= dict.fromkeys(_OUR_HEAD, False)
    if "nb_actions" not in changes:
        settings["nb_actions"] = spaces.count_actions(env, processor)
        if settings["nb_actions"] is None:
            raise ValueError("Pass nb_actions=: neither the env nor the processor states it.")
    return settings | changes
