"""Named experiments. Each is defined here and nowhere else."""

from dataclasses import dataclass, field
from typing import Any

ARTICLE = "the Rainbow article's"
OURS = "ours"


@dataclass(frozen=True)
class Preset:
    """`settings` are `RainbowAgent` arguments; with no `env`, changes to `for_env`'s defaults."""

    description: str
    origin: str  # whose settings these are
    steps: int
    env: str | None = None
    nb_envs: int = 1
    processor: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "pendulum-vector": Preset(
        "Pendulum from its angle and velocity",
        origin=ARTICLE,
        steps=100_000,
        env="Pendulum-v1",
        processor="pendulum-vector",
        settings={
            "input_shape": [3],
            "enable_image_layer": False,
            "nb_actions": 5,
            "window_length": 1,
            "memory_max_size": 10_000,
            "nb_steps_warmup": 200,
            "target_model_update": 100,
            "action_interval": 1,
            "train_interval": 1,
            "batch_size": 64,
            "gamma": 0.99,
            "initial_epsilon": 1.0,
            "final_epsilon": 0.1,
            "exploration_steps": 5_000,
            "memory_type": "per_proportional",
            "per_alpha": 0.6,
            "per_beta_initial": 0.4,
            "per_beta_steps": 5_000,
            "per_enable_is": False,
            "multireward_steps": 3,
            "enable_double_dqn": True,
            "enable_dueling_network": True,
            "enable_noisynet": False,
            "dense_units": 64,
        },
    ),
    "pendulum-image": Preset(
        "Pendulum from the Rainbow article's 84x84 drawings",
        origin=OURS,
        steps=24_000,
        env="Pendulum-v1",
        nb_envs=8,
        processor="pendulum-image",
        settings={
            "input_shape": [84, 84],
            "enable_image_layer": True,
            "image_encoder": "small",
            "invert_image": True,  # a background of zeros lets the thin rod stand out
            "nb_actions": 5,
            "window_length": 4,
            "hidden_layers": [128],
            "dense_units": 64,
            "memory_max_size": 24_000,
            "nb_steps_warmup": 1_000,
            "target_model_update": 400,
            "train_interval": 2,
            "batch_size": 32,
            "final_epsilon": 0.05,
            "exploration_steps": 8_000,
            "memory_type": "per_proportional",
            "per_enable_is": True,
            "multireward_steps": 3,
            "enable_double_dqn": True,
            "enable_dueling_network": True,
            "learning_rate": 1e-3,
            "final_learning_rate": 5e-5,
            "learning_rate_steps": 24_000,
        },
    ),
    "dqn": Preset(
        "The rainbow preset with all six extensions off, for any env",
        origin=OURS,
        steps=50_000,
        settings={
            "enable_double_dqn": False,
            "enable_dueling_network": False,
            "enable_noisynet": False,
            "enable_c51": False,
            "multireward_steps": 1,
            "memory_type": "replay",
        },
    ),
    "rainbow": Preset("RainbowAgent.for_env's full Rainbow, for any env", OURS, steps=50_000),
}
