"""Every setting of the agent, with its range and default. A "step" is one step of one env."""

import dataclasses
import itertools
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rainbow_keras.checks import OneOf, Real, Whole, flag, nearest, sizes

MEMORY_TYPES = ("replay", "per_greedy", "per_proportional", "per_rankbase", "td_error", "custom")
RANK_LAWS = ("paper", "power", "linear")
EVICTIONS = ("oldest", "lowest")
NEW_PRIORITIES = ("max_ever", "max_stored")
DUELING_TYPES = ("avg", "max", "naive")
ENCODERS = ("nature", "nature_same", "data_efficient", "small")
MOST_RANDOM_STEPS = 100_000
MOST_ENVS = 4_096

_ALIASES = {"dence_units_num": "dense_units"}  # the Rainbow article's spelling
_FRACTION = Real(0, 1)
_WIDTH = Whole(1, 16_384)
_POSITIVE = Real(0, above=True)


def _encoder(name: str, value: Any) -> str | tuple[tuple[int, ...], ...]:
    return OneOf(ENCODERS)(name, value) if isinstance(value, str) else _convolutions(name, value)


def _widths(name: str, value: Any) -> tuple[int, ...]:
    return tuple(_WIDTH(f"A size in {name}", size) for size in sizes(name, value))


def _names(name: str, value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, tuple | list) and all(isinstance(n, str | int) for n in names)):
        raise ValueError(f"{name} must be a list of names, such as ['mission']; got {value!r}.")
    return tuple(map(str, names))


def _convolutions(name: str, value: Any) -> tuple[tuple[int, ...], ...]:
    rows = _rows(name, value, "[filters, kernel size, stride]", 3)
    return tuple(_widths(name, row) for row in rows)


def _schedule(name: str, value: Any) -> tuple[tuple[int, float], ...]:
    rows = _rows(name, value, "[step, epsilon]", 2)
    points = tuple(
        (Whole(0)(f"A step in {name}", s), _FRACTION(f"An epsilon in {name}", e)) for s, e in rows
    )
    if any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
        raise ValueError(f"The steps in {name} must rise; got {value!r}.")
    return points


def _rows(name: str, value: Any, form: str, width: int) -> Any:
    lists = tuple | list
    if not (
        isinstance(value, lists)
        and value
        and all(isinstance(r, lists) and len(r) == width for r in value)
    ):
        raise ValueError(f"{name} must be a list of {form}; got {value!r}.")
    return value


def _setting(default: Any, check: Callable[[str, Any], Any], optional: bool = False) -> Any:
    return dataclasses.field(
        default=default, metadata={"check": check, "optional": optional or default is None}
    )


@dataclass(frozen=True)
class Config:
    """Validated settings. docs/settings.md describes each one."""

    # The task
    nb_actions: int = _setting(dataclasses.MISSING, Whole())
    input_shape: tuple[int, ...] | None = _setting(None, sizes)
    window_length: int = _setting(1, Whole(1, 10_000))  # observations
    action_interval: int = _setting(1, Whole())  # steps per decision
    clip_rewards: bool = _setting(False, flag)
    terminal_on_life_loss: bool = _setting(False, flag)
    leave_out: tuple[str, ...] = _setting((), _names)
    seed: int | None = _setting(None, Whole(0))

    # The network
    enable_image_layer: bool = _setting(False, flag)
    image_encoder: str | tuple[tuple[int, ...], ...] = _setting("nature_same", _encoder)
    invert_image: bool = _setting(False, flag)
    frame_differences: bool = _setting(False, flag)
    grid_encoder: tuple[tuple[int, ...], ...] | None = _setting(None, _convolutions)
    scale_observations: bool = _setting(False, flag)
    scale_returns: bool = _setting(False, flag)
    hidden_layers: tuple[int, ...] = _setting((), _widths)
    layer_norm: bool = _setting(False, flag)
    dense_units: int = _setting(64, _WIDTH)
    enable_dueling_network: bool = _setting(False, flag)
    dueling_type: str = _setting("avg", OneOf(DUELING_TYPES))
    enable_noisynet: bool = _setting(False, flag)
    noisy_sigma: float = _setting(0.5, Real(0))
    enable_c51: bool = _setting(False, flag)
    nb_atoms: int = _setting(51, Whole(2, 4_096))
    v_min: float = _setting(-10.0, Real())
    v_max: float = _setting(10.0, Real())
    enable_quantiles: bool = _setting(False, flag)
    nb_quantiles: int = _setting(32, Whole(1, 4_096))

    # Learning
    gamma: float = _setting(0.99, _FRACTION)  # per decision
    multireward_steps: int = _setting(1, Whole())  # decisions
    cut_at_exploration: bool = _setting(False, flag)
    enable_double_dqn: bool = _setting(False, flag)
    enable_munchausen: bool = _setting(False, flag)
    munchausen_alpha: float = _setting(0.9, _FRACTION)
    munchausen_temperature: float = _setting(0.03, _POSITIVE)  # in units of Q
    batch_size: int = _setting(32, Whole())  # transitions
    nb_steps_warmup: int = _setting(1_000, Whole(0))  # steps
    train_interval: int = _setting(1, Whole())  # steps per update
    target_model_update: float = _setting(500, _POSITIVE)  # steps; below 1, a rate per update
    target_update_unit: str = _setting("steps", OneOf(("steps", "episodes")))
    delta_clip: float | None = _setting(1.0, _POSITIVE, optional=True)  # None: squared error
    jit_compile: bool | None = _setting(None, flag)  # None: XLA if the layers support it
    bfloat16: bool = _setting(False, flag)  # where the CPU has it

    # The optimizer that `compile()` makes when it is given none
    learning_rate: float = _setting(1e-3, _POSITIVE)
    final_learning_rate: float | None = _setting(None, Real(0))
    learning_rate_steps: int | None = _setting(100_000, Whole(), True)  # None: fit the run
    adam_epsilon: float = _setting(1e-7, _POSITIVE)
    max_grad_norm: float | None = _setting(None, _POSITIVE)

    # Exploration without noisy layers
    initial_epsilon: float = _setting(1.0, _FRACTION)
    final_epsilon: float = _setting(0.1, _FRACTION)
    exploration_steps: int | None = _setting(10_000, Whole(0), True)  # None: fit the run
    epsilon_decay: str = _setting("linear", OneOf(("linear", "exponential")))
    epsilon_schedule: tuple[tuple[int, float], ...] | None = _setting(None, _schedule)
    max_random_steps: int = _setting(1, Whole(1, MOST_RANDOM_STEPS))  # decisions

    # The memory
    memory_type: str = _setting("replay", OneOf(MEMORY_TYPES))
    memory_max_size: int = _setting(100_000, Whole())  # transitions
    compress_frames: bool | None = _setting(None, flag)  # None: if RAM is short
    per_alpha: float = _setting(0.6, _FRACTION)
    per_enable_is: bool = _setting(False, flag)
    per_beta_initial: float = _setting(0.4, _FRACTION)
    per_beta_steps: int | None = _setting(100_000, Whole(), True)  # None: fit the run
    per_rank_law: str = _setting("paper", OneOf(RANK_LAWS))
    per_eviction: str = _setting("oldest", OneOf(EVICTIONS))
    per_new_priority: str = _setting("max_ever", OneOf(NEW_PRIORITIES))
    per_uniform_episodes: int = _setting(30, Whole(0))  # episodes

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.name == "delta_clip" and value == math.inf:  # keras-rl's spelling of None
                object.__setattr__(self, field.name, None)
            elif value is not None or not field.metadata["optional"]:
                object.__setattr__(self, field.name, field.metadata["check"](field.name, value))
        self._check_combinations()

    def _check_combinations(self) -> None:
        if self.memory_max_size < self.batch_size:
            raise ValueError(
                f"The memory's capacity (memory_max_size={self.memory_max_size}) is below "
                f"batch_size={self.batch_size}. Raise the capacity or lower the batch size."
            )
        if self.v_min >= self.v_max:
            raise ValueError(f"v_min must be below v_max; got {self.v_min} and {self.v_max}.")
        if self.target_model_update > 1 and self.target_model_update % 1:
            raise ValueError(
                "target_model_update must be a soft rate below 1 or a whole number of steps; "
                f"got {self.target_model_update}."
            )
        if self.target_update_unit == "episodes" and self.target_model_update < 1:
            raise ValueError(
                "With target_update_unit='episodes', target_model_update must be a whole number "
                f"of episodes; got {self.target_model_update}."
            )
        if self.frame_differences and self.window_length < 2:
            raise ValueError("frame_differences needs a window_length of 2 or more.")
        if self.frame_differences and self.invert_image:
            raise ValueError("frame_differences already removes the background. Drop invert_image.")
        if self.enable_c51 and self.enable_quantiles:
            raise ValueError(
                "enable_c51 and enable_quantiles are two forms of one distribution. Turn one off."
            )
        if self.epsilon_decay != "linear" and self.epsilon_schedule is not None:
            raise ValueError("epsilon_schedule replaces epsilon_decay. Set one of them only.")
        if self.epsilon_decay != "linear" and self.exploration_steps is None:
            raise ValueError("epsilon_decay='exponential' needs a number for exploration_steps.")
        if self.scale_returns and (self.v_min, self.v_max) != (Config.v_min, Config.v_max):
            raise ValueError("scale_returns finds its own v_min and v_max. Give it or them.")
        keeps_no_order = self.memory_type in ("replay", "per_proportional", "td_error")
        if self.per_eviction == "lowest" and keeps_no_order:
            raise ValueError(
                "per_eviction='lowest' needs memory_type 'per_greedy' or 'per_rankbase'; "
                f"got {self.memory_type!r}."
            )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Config":
        named = canonical(settings)
        if "nb_actions" not in named:
            raise TypeError("nb_actions is required, unless you use RainbowAgent.for_env(env).")
        return cls(**named)

    def to_settings(self) -> dict[str, Any]:
        """The settings as JSON would hold them."""
        return json.loads(json.dumps(dataclasses.asdict(self)))


SETTING_NAMES = frozenset(field.name for field in dataclasses.fields(Config))


def canonical(settings: Mapping[str, Any], also: tuple[str, ...] = ()) -> dict[str, Any]:
    """Resolves aliases, and refuses names that are neither settings nor listed in `also`."""
    valid = [*sorted(SETTING_NAMES), *also]
    named: dict[str, Any] = {}
    for given, value in settings.items():
        name = _ALIASES.get(given, given)
        if name not in valid:
            hint = nearest(given, [*valid, *_ALIASES]) or " docs/settings.md lists them all."
            raise TypeError(f"Unknown setting {given!r}.{hint}")
        if name in named and named[name] != value:
            raise TypeError("dense_units and dence_units_num are the same setting; give only one.")
        named[name] = value
    return named
