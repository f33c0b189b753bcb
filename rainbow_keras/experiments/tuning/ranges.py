"""Which settings are searched, and between which values."""

from collections.abc import Mapping
from typing import Any

from rainbow_keras.defaults import rainbow_before
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe
from rainbow_keras.settings import Config, canonical

# A tuple is (low, high), and a list holds the choices.
Ranges = dict[str, tuple[Any, ...] | list[Any]]

_ABOUT_LEARNING = {"nb_envs", "action_bins", "training_episode_steps"}  # of the run's own keys


def usual_ranges(recipe: Recipe, changes: Mapping[str, Any]) -> Ranges:
    """Around the preset's own values. What the user has set is left as it is."""
    base = rainbow_before(recipe.settings) if recipe.for_env else {}
    now = Config.from_settings({"nb_actions": 1} | base | recipe.settings)
    period = now.target_model_update
    ranges: Ranges = {
        "learning_rate": (now.learning_rate / 10, now.learning_rate * 4),
        "gamma": [0.95, 0.98, 0.99, 0.995],
        "multireward_steps": (1, 8),
        "train_interval": sorted({max(1, now.train_interval // factor) for factor in (1, 2, 4)}),
        "target_model_update": (
            (max(1, int(period) // 8), int(period) * 4)
            if period >= 1
            else (period / 8, period**0.5)
        ),
    }
    fixed = canonical(changes, also=RUN_KEYS + OWN_KEYS)
    return {key: each for key, each in ranges.items() if key not in fixed and len(each) > 1}


def checked(ranges: Mapping[str, Any], preset: str, changes: dict[str, Any]) -> Ranges:
    ranges = canonical(ranges, also=RUN_KEYS + OWN_KEYS)
    if not ranges:
        raise ValueError(
            "There is no setting left to search. Give a range, such as gamma=0.9:0.99."
        )
    for key, values in ranges.items():
        if key in {*RUN_KEYS, *OWN_KEYS} - _ABOUT_LEARNING:
            raise ValueError(f"{key} cannot be tuned: it changes the task or the test. Use sweep.")
        if isinstance(values, tuple):
            are_numbers = all(type(value) in (int, float) for value in values)
            is_range = are_numbers and len(values) == 2 and values[0] < values[1]
        else:
            is_range = isinstance(values, list) and len(values) > 1 and None not in values
        if not is_range:
            raise ValueError(
                f"{key} needs a range, LOW:HIGH or (low, high), or else choices other than None, "
                f"A,B or [a, b]; got {values!r}."
            )
        for value in values:
            Recipe.make(preset, changes | {key: value})
        if isinstance(values, tuple):  # 0:1 means whole numbers only to a setting that needs them
            between = changes | {key: float(values[0] + 0.3183 * (values[1] - values[0]))}
            ranges[key] = values if _is_refused(preset, between) else tuple(map(float, values))
            if key == "target_model_update" and values[0] < 1 <= values[1]:
                raise ValueError(f"{key} is a rate below 1 and a period from 1 up. Search one.")
    return ranges


def _is_refused(preset: str, changes: dict[str, Any]) -> bool:
    try:
        Recipe.make(preset, changes)
    except (TypeError, ValueError):
        return True
    return False
