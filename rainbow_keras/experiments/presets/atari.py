"""The Atari presets. `--env` switches the game."""

from functools import partial

from rainbow_keras.envs.protocols import STANDARD
from rainbow_keras.experiments.presets.schema import OURS, Preset
from rainbow_keras.type_aliases import Settings

_standard = partial(
    Preset, env="ALE/Breakout-v5", emulator="native", checkpoint_interval=250_000, test_episodes=30
)
_deterministic = partial(_standard, env="BreakoutDeterministic-v4")
_SWITCHES = {"sticky_actions": 0.0, "fire_after_life_loss": False, "max_idle_steps": 2_000}
_PAPERS_GAME = _SWITCHES | {"noop_max": 30, "frame_size": [84, 84], "crop": None}

_COMMON: Settings = {
    "enable_image_layer": True,
    "window_length": 4,
    "clip_rewards": True,
    "terminal_on_life_loss": True,
    "enable_double_dqn": True,
    "enable_dueling_network": True,
    "batch_size": 32,
}

# These are the settings of Rainbow in DeepMind's dqn_zoo, but with the paper's noise of 0.5.
_RAINBOW = _COMMON | {
    "image_encoder": "nature",
    "dense_units": 512,
    "enable_noisynet": True,
    "enable_c51": True,
    "multireward_steps": 3,
    "memory_type": "per_proportional",
    "memory_max_size": 1_000_000,
    "per_alpha": 0.5,
    "per_enable_is": True,
    "per_beta_steps": 50_000_000,
    "nb_steps_warmup": 20_000,
    "train_interval": 4,
    "target_model_update": 8_000,
    "learning_rate": 6.25e-5,
    "adam_epsilon": 1.5e-4,
    "max_grad_norm": 10.0,
}

_FOR_A_CPU = _COMMON | {
    "image_encoder": [[16, 6, 3], [32, 3, 2]],
    "frame_differences": True,
    "hidden_layers": [256],
    "layer_norm": True,
    "dense_units": 64,
    "enable_double_dqn": False,
    "enable_munchausen": True,
    "multireward_steps": 3,
    "memory_max_size": 400_000,
    "nb_steps_warmup": 20_000,
    "batch_size": 128,
    "train_interval": 32,
    "target_model_update": 4_000,
    "learning_rate": 1e-3,
    "final_learning_rate": 5e-5,
    "learning_rate_steps": None,
    "adam_epsilon": 1e-5,
    "epsilon_schedule": [[20_000, 1.0], [120_000, 0.05], [500_000, 0.005]],
}

_FOR_ANY_GAME = _FOR_A_CPU | {
    "image_encoder": "compact",
    "remove_background": True,
    "enable_quantiles": True,
    "nb_quantiles": 16,
    "max_random_steps": 100,
}

_PRIORITIES: Settings = {
    "memory_type": "per_proportional",
    "per_alpha": 0.5,
    "per_enable_is": True,
    "per_beta_steps": None,
}

_on_a_cpu = partial(
    _standard,
    origin=OURS,
    steps=2_000_000,
    nb_envs=32,
    game=_PAPERS_GAME | STANDARD | {"frame_size": [70, 54]},
)

ATARI_PRESETS = {
    "atari-cpu": _on_a_cpu(
        "Munchausen DQN with quantiles, for any Atari game by the standard protocol, on two cores",
        settings=_FOR_ANY_GAME | _PRIORITIES,
    ),
    "atari-rainbow-cpu": _on_a_cpu(
        "Rainbow's seven components and no others, on atari-cpu's network and protocol",
        settings=_FOR_A_CPU
        | _PRIORITIES
        | {
            "image_encoder": "compact",
            "remove_background": True,
            "enable_munchausen": False,
            "enable_double_dqn": True,
            "enable_c51": True,
            "enable_noisynet": True,
            "epsilon_schedule": None,
        },
    ),
    "atari-100k": _deterministic(
        "Munchausen DQN with quantiles and random shifts, for any Atari game in 100,000 steps",
        origin=OURS,
        steps=100_000,
        nb_envs=4,
        checkpoint_interval=25_000,
        game=_PAPERS_GAME | {"max_idle_steps": None, "frame_size": [70, 54]},
        settings=_FOR_ANY_GAME
        | {
            "random_shift": 2,
            "multireward_steps": 4,
            "memory_max_size": 100_000,
            "nb_steps_warmup": 2_000,
            "batch_size": 64,
            "train_interval": 4,
            "target_model_update": 0.08,
            "final_learning_rate": 1e-4,
            "epsilon_schedule": [[2_000, 1.0], [10_000, 0.05], [60_000, 0.005]],
        },
    ),
    "breakout-full": _deterministic(
        "Munchausen DQN by the Breakout article's protocol, in about 90 minutes on two CPU cores",
        origin=OURS,
        steps=4_800_000,
        nb_envs=64,
        checkpoint_interval=500_000,
        game=_PAPERS_GAME
        | {"fire_after_life_loss": True, "frame_size": [70, 54], "crop": [10, 66, 3, 51]},
        other_games={"crop": None},
        settings=_FOR_A_CPU,
    ),
    "breakout-article": _deterministic(
        "Dueling Double DQN on the Breakout article's GameWrapper; takes days on a CPU",
        origin="the Breakout article's, from Sebastian Theiler",
        steps=30_000_000,
        emulator="article",
        game=_SWITCHES | {"noop_max": 10, "fire_after_life_loss": True},
        settings=_COMMON
        | {
            # His last convolution, 1024 filters of 7x7 split in two, is two dense layers of 512.
            "image_encoder": "nature",
            "dense_units": 512,
            "memory_max_size": 1_000_000,
            "nb_steps_warmup": 50_000,
            "train_interval": 4,
            "target_model_update": 10_000,
            "learning_rate": 1e-5,
            "epsilon_schedule": [[50_000, 1.0], [1_050_000, 0.1], [25_000_000, 0.01]],
        },
    ),
    "breakout-rainbow": _standard(
        "Full Rainbow for 200 million frames; takes days on a CPU",
        origin="the Rainbow paper's",
        steps=50_000_000,
        nb_envs=8,
        game=_PAPERS_GAME | STANDARD,
        settings=_RAINBOW,
    ),
    "breakout-100k": _deterministic(
        "Rainbow on a budget of 100,000 steps",
        origin="data-efficient Rainbow's",
        steps=100_000,
        checkpoint_interval=25_000,
        game=_PAPERS_GAME,
        settings=_RAINBOW
        | {
            "image_encoder": "data_efficient",
            "dense_units": 256,
            "noisy_sigma": 0.1,
            "multireward_steps": 20,
            "memory_max_size": 100_000,
            "per_beta_steps": 100_000,
            "nb_steps_warmup": 1_600,
            "train_interval": 1,
            "target_model_update": 2_000,
            "learning_rate": 1e-4,
        },
    ),
    "breakout-cpu": _deterministic(
        "A small network on a small picture of the playfield, for two CPU cores",
        origin=OURS,
        steps=550_000,
        nb_envs=16,
        # Only the space below the bricks: the ball and the paddle on black.
        game=_PAPERS_GAME
        | {"fire_after_life_loss": True, "frame_size": [70, 54], "crop": [31, 67, 3, 51]},
        other_games={"frame_size": [54, 54], "crop": None},
        settings=_COMMON
        | {
            "image_encoder": [[16, 6, 3], [32, 3, 2]],
            "hidden_layers": [256],
            "batch_size": 64,
            "gamma": 0.98,
            "layer_norm": True,
            "dense_units": 64,
            "enable_double_dqn": False,
            "multireward_steps": 5,
            "memory_max_size": 200_000,
            "nb_steps_warmup": 10_000,
            "train_interval": 8,
            "target_model_update": 2_000,
            "learning_rate": 7e-4,
            "final_learning_rate": 2e-5,
            "learning_rate_steps": 550_000,
            "adam_epsilon": 1e-5,
            "epsilon_schedule": [[10_000, 1.0], [50_000, 0.05], [200_000, 0.005]],
        },
    ),
}
