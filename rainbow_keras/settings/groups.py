"""Every setting, in the group of the part that reads it. docs/settings.md describes each one.

A "step" is one step of one env.
"""

import dataclasses
import functools
from dataclasses import dataclass

from rainbow_keras.actions import Actions, Branches
from rainbow_keras.checks import OneOf, Real, Whole, flag, sizes
from rainbow_keras.settings import values
from rainbow_keras.settings.declaring import ONLY_AT_START, setting, shaping
from rainbow_keras.settings.values import FRACTION, POSITIVE, WIDTH

Convolutions = tuple[tuple[int, ...], ...]  # each is (filters, kernel size, stride)

# When a setting applies.
_OUR_HEAD = {"model": None}
_OUR_ENCODER = _OUR_HEAD | {"torso": None}
_IMAGES = _OUR_ENCODER | {"enable_image_layer": True}
_FIXED_SUPPORT = {"enable_c51": True, "scale_returns": False}
_RECURRENCE = {"enable_recurrence": True}
_MUNCHAUSEN = {"enable_munchausen": True}
_OUR_ADAM = {"optimizer": None}
_EPSILON = {"policy": None, "enable_noisynet": False}
_DECAY = _EPSILON | {"epsilon_schedule": None}
_OUR_MEMORY = {"memory": None}
_SOFT_PRIORITIES = _OUR_MEMORY | {"memory_type": ("per_proportional", "per_rankbase")}
_WEIGHTS = _SOFT_PRIORITIES | {"per_enable_is": True}
_PRIORITIES = _OUR_MEMORY | {"memory_type": ("per_proportional", "per_rankbase", "per_greedy")}
_ORDER = _OUR_MEMORY | {"memory_type": ("per_rankbase", "per_greedy")}
_RANKS = _OUR_MEMORY | {"memory_type": "per_rankbase"}


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    nb_actions: int = shaping(dataclasses.MISSING, Whole())
    action_branches: tuple[int, ...] | None = shaping(None, values.branches, in_weights=True)
    action_combinations: tuple[int, ...] | None = shaping(None, values.branches, in_weights=True)
    # None: the env must not look like a game of two players
    enable_self_play: bool | None = setting(None, flag, fixed="decides what the values mean")
    input_shape: tuple[int, ...] | None = shaping(None, sizes)
    window_length: int = shaping(1, Whole(1, 10_000), in_weights=True)  # observations
    enable_recurrence: bool = shaping(False, flag)
    recurrent_units: int = shaping(128, values.state_width, needs=_RECURRENCE)
    leave_out: tuple[str, ...] = shaping((), values.part_names)
    robust_scaling: bool = shaping(True, flag)
    seed: int | None = setting(None, Whole(0), fixed=ONLY_AT_START)

    @functools.cached_property
    def actions(self) -> Actions:
        return Branches(self.action_branches) if self.action_branches else Actions(self.nb_actions)

    @property
    def recurrent_state_size(self) -> int:
        """A recurrent state, the last action and the last reward."""
        return self.recurrent_units + self.nb_actions + 1


@dataclass(frozen=True, kw_only=True)
class ActingSettings(TaskSettings):
    """How steps become transitions."""

    action_interval: int = setting(1, Whole())  # steps per decision
    clip_rewards: bool = setting(False, flag)
    terminal_on_life_loss: bool = setting(False, flag)
    gamma: float = setting(0.99, FRACTION)  # per decision
    multireward_steps: int = setting(1, Whole())  # decisions
    cut_at_exploration: bool = setting(False, flag)
    sequence_length: int = setting(64, Whole(1, 10_000), needs=_RECURRENCE)  # decisions
    burn_in_steps: int = setting(16, Whole(0, 10_000), needs=_RECURRENCE)  # decisions before those


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(TaskSettings):
    """From a window to the features that a head takes."""

    enable_image_layer: bool = shaping(False, flag)
    image_encoder: str | Convolutions = shaping(
        "nature_same", values.encoder, in_weights=True, needs=_IMAGES
    )
    invert_image: bool = shaping(False, flag, in_weights=True, needs=_IMAGES)
    frame_differences: bool = shaping(False, flag, in_weights=True, needs=_IMAGES)
    remove_background: bool = shaping(False, flag, needs=_IMAGES)
    pad_images: bool = shaping(False, flag, needs=_OUR_ENCODER)
    grid_encoder: Convolutions | None = shaping(None, values.convolutions, needs=_OUR_ENCODER)
    scale_observations: bool = shaping(False, flag)
    hidden_layers: tuple[int, ...] = shaping((), values.widths, needs=_OUR_HEAD)
    layer_norm: bool = shaping(False, flag, needs=_OUR_HEAD)
    jit_compile: bool | None = setting(None, flag)  # None: XLA if the layers support it


@dataclass(frozen=True, kw_only=True)
class HeadSettings(TaskSettings):
    """From features to Q-values, and their loss."""

    dense_units: int = shaping(64, WIDTH, needs=_OUR_HEAD)
    enable_dueling_network: bool = shaping(False, flag)
    dueling_type: str = shaping(
        "avg",
        OneOf(("avg", "max", "naive")),
        in_weights=True,
        needs={"enable_dueling_network": True},
    )
    enable_noisynet: bool = shaping(False, flag)
    noisy_sigma: float = setting(0.5, Real(0), fixed=ONLY_AT_START, needs={"enable_noisynet": True})
    scale_returns: bool = shaping(False, flag)
    enable_c51: bool = shaping(False, flag)
    nb_atoms: int = shaping(51, Whole(2, 4_096), needs={"enable_c51": True})
    v_min: float = setting(-10.0, Real(), in_weights=True, needs=_FIXED_SUPPORT)
    v_max: float = setting(10.0, Real(), in_weights=True, needs=_FIXED_SUPPORT)
    enable_quantiles: bool = shaping(False, flag)
    enable_iqn: bool = shaping(False, flag)
    nb_quantiles: int = shaping(32, Whole(1, 4_096), needs_any=("enable_quantiles", "enable_iqn"))
    # None: squared error
    delta_clip: float | None = setting(1.0, POSITIVE, optional=True, needs={"enable_c51": False})

    @property
    def has_quantiles(self) -> bool:
        return self.enable_quantiles or self.enable_iqn


@dataclass(frozen=True, kw_only=True)
class LearningSettings:
    """The targets, and the pace of updates."""

    enable_double_dqn: bool = setting(False, flag)
    enable_munchausen: bool = setting(False, flag)
    munchausen_alpha: float = setting(0.9, FRACTION, needs=_MUNCHAUSEN)
    munchausen_temperature: float = setting(0.03, POSITIVE, needs=_MUNCHAUSEN)
    batch_size: int = setting(32, Whole())  # transitions
    nb_steps_warmup: int = setting(1_000, Whole(0))  # steps
    train_interval: int = setting(1, Whole())  # steps per update
    target_model_update: float = setting(500, POSITIVE)  # steps; below 1, a rate per update
    target_update_unit: str = setting("steps", OneOf(("steps", "episodes")))


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings(LearningSettings):
    """For the Adam that `compile()` makes. A number of steps may be None, to fit the run."""

    learning_rate: float = setting(1e-3, POSITIVE, needs=_OUR_ADAM)
    final_learning_rate: float | None = setting(None, Real(0), needs=_OUR_ADAM)
    learning_rate_steps: int | None = setting(100_000, Whole(), optional=True, needs=_OUR_ADAM)
    adam_epsilon: float = setting(1e-7, POSITIVE, needs=_OUR_ADAM)
    max_grad_norm: float | None = setting(None, POSITIVE, needs=_OUR_ADAM)


@dataclass(frozen=True, kw_only=True)
class ExplorationSettings:
    initial_epsilon: float = setting(1.0, FRACTION, needs=_DECAY)
    final_epsilon: float = setting(0.1, FRACTION, needs=_DECAY)
    exploration_steps: int | None = setting(10_000, Whole(0), optional=True, needs=_DECAY)
    epsilon_decay: str = setting("linear", OneOf(("linear", "exponential")), needs=_DECAY)
    epsilon_schedule: tuple[tuple[int, float], ...] | None = setting(
        None, values.epsilon_points, needs=_EPSILON
    )
    max_random_steps: int = setting(1, Whole(1, values.MOST_RANDOM_STEPS), needs=_EPSILON)


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    memory_type: str = setting("replay", OneOf(values.MEMORY_TYPES), needs=_OUR_MEMORY)
    memory_max_size: int = setting(100_000, Whole(), needs=_OUR_MEMORY)  # transitions
    compress_frames: bool | None = setting(None, flag)  # None: if RAM is short
    per_alpha: float = setting(0.6, FRACTION, needs=_SOFT_PRIORITIES)
    per_enable_is: bool = setting(False, flag, needs=_SOFT_PRIORITIES)
    per_beta_initial: float = setting(0.4, FRACTION, needs=_WEIGHTS)
    per_beta_steps: int | None = setting(100_000, Whole(), optional=True, needs=_WEIGHTS)
    per_rank_law: str = setting("paper", OneOf(values.RANK_LAWS), needs=_RANKS)
    per_eviction: str = setting("oldest", OneOf(values.EVICTIONS), needs=_ORDER)
    per_new_priority: str = setting("max_ever", OneOf(values.NEW_PRIORITIES), needs=_PRIORITIES)
    per_uniform_episodes: int = setting(30, Whole(0), needs={"memory_type": "td_error"})
