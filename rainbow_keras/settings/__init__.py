"""The agent's settings: flat keywords for users, and inside, a group for each part."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from rainbow_keras.checks import nearest
from rainbow_keras.settings import groups, values
from rainbow_keras.settings.declaring import Rules

_ALIASES = {"dence_units_num": "dense_units"}  # the Rainbow article's spelling


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(
    groups.ActingSettings,
    groups.NetworkSettings,
    groups.HeadSettings,
    groups.OptimizerSettings,
    groups.ExplorationSettings,
    groups.MemorySettings,
):
    """All the groups, validated. Only code that wires parts together takes the whole of it."""

    def __post_init__(self) -> None:
        for name, rules in RULES.items():
            value = getattr(self, name)
            is_optional = rules.optional or getattr(Config, name, 0) is None
            if name == "delta_clip" and value == math.inf:  # keras-rl's spelling of None
                object.__setattr__(self, name, None)
            elif value is not None or not is_optional:
                object.__setattr__(self, name, rules.check(name, value))
        self._check_combinations()

    def _check_combinations(self) -> None:
        if self.memory_max_size < self.batch_size:
            raise ValueError(
                f"The memory's capacity (memory_max_size={self.memory_max_size}) is below "
                f"batch_size={self.batch_size}. Raise the capacity or lower the batch size."
            )
        if self.nb_actions != self.actions.count:
            raise ValueError(
                f"nb_actions={self.nb_actions} is not the sum of action_branches. Leave it out."
            )
        for name in ("window_length", "action_interval") if self.enable_self_play else ():
            if getattr(self, name) > 1:
                raise ValueError(f"In self-play, {name} must be 1, or it would span both players.")
        if self.enable_recurrence and self.enable_self_play:
            raise ValueError("With enable_self_play, a recurrent state would leak between players.")
        if self.enable_recurrence and self.window_length > 1:
            raise ValueError("enable_recurrence remembers the earlier frames. Drop window_length.")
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
        if self.invert_image and (self.frame_differences or self.remove_background):
            raise ValueError(
                "frame_differences and remove_background do invert_image's work. Drop invert_image."
            )
        if len(forms := [name for name in values.DISTRIBUTIONS if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(forms)} are forms of one distribution. Turn one off.")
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
        if (branches := named.get("action_branches")) is not None:
            named.setdefault("nb_actions", sum(values.branches("action_branches", branches)))
        if "nb_actions" not in named:
            raise TypeError("nb_actions is required, unless you use RainbowAgent.for_env(env).")
        return cls(**named)

    def to_settings(self) -> dict[str, Any]:
        """The settings as JSON would hold them."""
        return json.loads(json.dumps(dataclasses.asdict(self)))


RULES: dict[str, Rules] = {f.name: f.metadata["rules"] for f in dataclasses.fields(Config)}


def require_effect(names: Iterable[str], arguments: Mapping[str, Any]) -> None:
    """Refuses a setting that could do nothing beside the agent's other `arguments`."""
    for name in names:
        if name in RULES and (unmet := RULES[name].unmet(arguments)):
            raise ValueError(f"{name} has no effect unless {unmet}. Set that, or drop {name}.")


def names_in(group: type) -> set[str]:
    """The settings that a group declares itself."""
    return set(group.__annotations__)


def canonical(settings: Mapping[str, Any], also: tuple[str, ...] = ()) -> dict[str, Any]:
    """Resolves aliases, and refuses names that are neither settings nor listed in `also`."""
    valid = [*sorted(RULES), *also]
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
