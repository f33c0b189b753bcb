"""Which settings are searched, and between which values."""

from collections.abc import Mapping
from typing import Any

from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe
from rainbow_keras.settings import canonical
from rainbow_keras.type_aliases import Settings

Range = tuple[Any, Any] | list[Any]  # a tuple is (low, high), and a list holds the choices
Ranges = dict[str, Range]

# A run's other keys change the task or the test, so that scores could not be compared.
_TUNABLE_RUN_KEYS = {"nb_envs", "action_bins", "training_episode_steps"}
_GAMMAS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998)  # each looks about twice as far ahead


def default_ranges(defaults: Settings, changes: Settings) -> Ranges:
    """Ranges around the agent's own values, for the settings that are not in `changes`."""
    learning_rate = defaults["learning_rate"]
    train_intervals = {max(1, defaults["train_interval"] // factor) for factor in (1, 2, 4)}
    ranges: Ranges = {
        "learning_rate": (learning_rate / 10, learning_rate * 4),
        "gamma": _gamma_choices(defaults["gamma"]),
        "multireward_steps": (1, max(8, 2 * defaults["multireward_steps"])),
        "train_interval": sorted(train_intervals),
        "target_model_update": _target_update_range(defaults["target_model_update"]),
    }
    return {key: each for key, each in ranges.items() if key not in changes and len(each) > 1}


def checked_ranges(ranges: Mapping[str, object], preset: str, changes: Settings) -> Ranges:
    """The ranges under the settings' usual names, if the preset accepts their ends and choices."""
    named = canonical(ranges, also=RUN_KEYS + OWN_KEYS)
    if not named:
        raise ValueError(
            "There is no setting left to search. Give a range, such as gamma=0.9:0.99."
        )
    return {key: _checked_range(key, values, preset, changes) for key, values in named.items()}


def is_logarithmic(low: float, high: float) -> bool:
    """Whether a range spans a factor of ten or more, and so is searched by its logarithm."""
    return 0 < 10 * low <= high


def is_number(value: object) -> bool:
    """A bool does not count."""
    return type(value) in (int, float)


def value_text(value: object) -> str:
    """A text that is the same for 1 and 1.0, and for a tuple and a list, as settings are."""
    return str(_as_floats_and_lists(value))


def _as_floats_and_lists(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_floats_and_lists(part) for part in value]
    return float(value) if type(value) is int else value


def _gamma_choices(own: float) -> list[float]:
    lower = [gamma for gamma in _GAMMAS if gamma < own]
    higher = [gamma for gamma in _GAMMAS if gamma > own]
    return [*lower[-2:], own, *higher[:1]]


def _target_update_range(own: float) -> Range:
    if own >= 1:  # the period of hard updates
        period = int(own)
        return max(1, period // 8), period * 4
    return own / 8, own**0.5  # the rate of soft updates, which must stay below 1


def _checked_range(key: str, values: object, preset: str, changes: Settings) -> Range:
    if key in RUN_KEYS + OWN_KEYS and key not in _TUNABLE_RUN_KEYS:
        raise ValueError(f"{key} cannot be tuned: it changes the task or the test. Use sweep.")
    if isinstance(values, list):
        choices = _distinct_choices(key, values, preset, changes)
        if len(choices) > 1:
            return choices
    if not isinstance(values, tuple) or not _is_low_and_high(values):
        raise ValueError(
            f"{key} needs a range, LOW:HIGH or (low, high), or else different choices, A,B or "
            f"[a, b]; got {values!r}."
        )
    low, high = values
    Recipe.make(preset, changes | {key: low})
    Recipe.make(preset, changes | {key: high})
    if key == "target_model_update" and low < 1 <= high:
        raise ValueError(f"{key} is a rate below 1 and a period from 1 up. Search one.")
    # The range 0:1 means whole numbers only to a setting that refuses a fraction.
    fraction = float(low + 0.3183 * (high - low))
    if _is_accepted(preset, changes | {key: fraction}):
        return float(low), float(high)
    return low, high


def _distinct_choices(key: str, values: list, preset: str, changes: Settings) -> list:
    """Each choice once, as a run stores it. For example, a `delta_clip` of inf is None there."""
    choices = {}
    for value in values:
        stored = Recipe.make(preset, changes | {key: value}).flat()[key]
        is_same = value_text(stored) == value_text(value)
        choices[value_text(stored)] = value if is_same else stored
    return list(choices.values())


def _is_low_and_high(values: tuple) -> bool:
    return len(values) == 2 and all(map(is_number, values)) and values[0] < values[1]


def _is_accepted(preset: str, changes: Settings) -> bool:
    try:
        Recipe.make(preset, changes)
    except (TypeError, ValueError):
        return False
    return True
