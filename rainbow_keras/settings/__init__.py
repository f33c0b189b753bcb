"""The agent's settings. Users pass flat keywords, and each part of the agent reads one group."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping

from rainbow_keras.checks import nearest
from rainbow_keras.settings import groups, values
from rainbow_keras.settings.declaring import Rules
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.type_aliases import Settings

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
        self._check_each_value()
        self._fix_what_cannot_be_fitted()
        self._check_actions()
        self._check_self_play()
        self._check_observations()
        self._check_head()
        self._check_target_updates()
        self._check_exploration()
        self._check_memory()

    @classmethod
    def from_settings(cls, settings: Mapping[str, object]) -> "Config":
        """Builds it from a user's keywords, which may use aliases and leave `nb_actions` out."""
        named = canonical(settings)
        if named.get("nb_actions") is None:
            named["nb_actions"] = _count_actions(named)
        return cls(**named)

    def to_settings(self) -> Settings:
        """The settings as JSON would hold them."""
        return json.loads(json.dumps(dataclasses.asdict(self)))

    def _check_each_value(self) -> None:
        """Also replaces each value by its standard form, such as a list by a tuple."""
        for name, rules in RULES.items():
            value = getattr(self, name)
            if name == "delta_clip" and value == math.inf:  # keras-rl's spelling of None
                value = None
            if value is not None or not rules.optional:
                value = rules.check(name, value)
            object.__setattr__(self, name, value)  # a frozen dataclass refuses plain assignment

    def _fix_what_cannot_be_fitted(self) -> None:
        """Where another part is built on a setting of the pace, None gets a long run's value."""
        names = []
        if self.enable_recurrence:  # n is compiled into the update
            names += ["multireward_steps"]
        has_fixed_cosine = None not in (self.final_learning_rate, self.learning_rate_steps)
        if has_fixed_cosine:  # it counts updates
            names += ["nb_steps_warmup", "train_interval"]
        if self.target_update_unit == "episodes":
            names += ["target_model_update"]
        for name in names:
            if getattr(self, name) is None:
                object.__setattr__(self, name, getattr(LONG_RUN, name))

    def _check_actions(self) -> None:
        if self.action_branches and self.action_combinations:
            raise ValueError(
                "action_branches and action_combinations are two ways to learn the same actions. "
                "Give only one of them."
            )
        if self.action_branches and self.nb_actions != sum(self.action_branches):
            raise ValueError(
                f"nb_actions={self.nb_actions} is not the sum of action_branches. Leave it out."
            )
        if self.action_combinations and self.nb_actions != math.prod(self.action_combinations):
            raise ValueError(
                f"nb_actions={self.nb_actions} is not the product of action_combinations. "
                "Leave it out."
            )

    def _check_self_play(self) -> None:
        if not self.enable_self_play:
            return
        for name in ("window_length", "action_interval"):
            if getattr(self, name) > 1:
                raise ValueError(f"In self-play, {name} must be 1, or it would span both players.")
        if self.enable_recurrence:
            raise ValueError("With enable_self_play, a recurrent state would leak between players.")

    def _check_observations(self) -> None:
        if self.enable_recurrence and self.window_length > 1:
            raise ValueError("enable_recurrence remembers the earlier frames. Drop window_length.")
        if self.frame_differences and self.window_length < 2:
            raise ValueError("frame_differences needs a window_length of 2 or more.")
        if self.invert_image and (self.frame_differences or self.remove_background):
            raise ValueError(
                "frame_differences and remove_background do invert_image's work. Drop invert_image."
            )

    def _check_head(self) -> None:
        if self.v_min >= self.v_max:
            raise ValueError(f"v_min must be below v_max; got {self.v_min} and {self.v_max}.")
        forms = [name for name in values.DISTRIBUTIONS if getattr(self, name)]
        if len(forms) > 1:
            raise ValueError(f"{' and '.join(forms)} are forms of one distribution. Turn one off.")
        has_own_support = (self.v_min, self.v_max) != (Config.v_min, Config.v_max)
        if self.scale_returns and has_own_support:
            raise ValueError("scale_returns finds its own v_min and v_max. Give it or them.")

    def _check_target_updates(self) -> None:
        if self.target_model_update is None:
            return
        is_soft = self.target_model_update < 1
        if not is_soft and self.target_model_update % 1 != 0:
            raise ValueError(
                "target_model_update must be a soft rate below 1 or a whole number of steps; "
                f"got {self.target_model_update}."
            )
        if is_soft and self.target_update_unit == "episodes":
            raise ValueError(
                "With target_update_unit='episodes', target_model_update must be a whole number "
                f"of episodes; got {self.target_model_update}."
            )

    def _check_exploration(self) -> None:
        if self.enable_deep_exploration and self.enable_recurrence:
            raise ValueError(
                "enable_deep_exploration cannot remember. Use a window_length instead."
            )
        if self.epsilon_decay == "linear":
            return
        if self.epsilon_schedule is not None:
            raise ValueError("epsilon_schedule replaces epsilon_decay. Set one of them only.")
        if self.exploration_steps is None:
            raise ValueError("epsilon_decay='exponential' needs a number for exploration_steps.")

    def _check_memory(self) -> None:
        if self.memory_max_size < self.batch_size:
            raise ValueError(
                f"The memory's capacity (memory_max_size={self.memory_max_size}) is below "
                f"batch_size={self.batch_size}. Raise the capacity or lower the batch size."
            )
        is_unsorted = self.memory_type in ("replay", "per_proportional", "td_error")
        if self.per_eviction == "lowest" and is_unsorted:
            raise ValueError(
                "per_eviction='lowest' needs memory_type 'per_greedy' or 'per_rankbase'; "
                f"got {self.memory_type!r}."
            )


RULES: dict[str, Rules] = {
    field.name: field.metadata["rules"] for field in dataclasses.fields(Config)
}


def require_effect(names: Iterable[str], arguments: Mapping[str, object]) -> None:
    """Refuses a setting among `names` that could do nothing beside the agent's `arguments`."""
    for name in names:
        if name not in RULES:
            continue
        unmet = RULES[name].unmet(arguments)
        if unmet:
            raise ValueError(f"{name} has no effect unless {unmet}. Set that, or drop {name}.")


def names_in(group: type) -> set[str]:
    """The settings that a group declares itself, without those that it inherits."""
    return set(group.__annotations__)


def canonical(settings: Mapping[str, object], also: tuple[str, ...] = ()) -> Settings:
    """Resolves aliases, and refuses names that are neither settings nor listed in `also`."""
    valid = [*sorted(RULES), *also]
    named: Settings = {}
    for given, value in settings.items():
        name = _ALIASES.get(given, given)
        if name not in valid:
            hint = nearest(given, [*valid, *_ALIASES]) or " docs/settings.md lists them all."
            raise TypeError(f"Unknown setting {given!r}.{hint}")
        if name in named and named[name] != value:
            raise TypeError("dense_units and dence_units_num are the same setting; give only one.")
        named[name] = value
    return named


def _count_actions(settings: Settings) -> int:
    """The `nb_actions` that follows from the sizes of an action's dimensions."""
    if settings.get("action_branches") is not None:
        return sum(values.action_sizes("action_branches", settings["action_branches"]))
    if settings.get("action_combinations") is not None:
        sizes = values.action_sizes("action_combinations", settings["action_combinations"])
        return math.prod(sizes)
    raise TypeError("nb_actions is required, unless you use RainbowAgent.for_env(env).")
