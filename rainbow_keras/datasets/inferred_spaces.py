"""The observations and actions of episodes that come without their spaces."""

from collections.abc import Mapping, Sequence

import gymnasium as gym
import numpy as np

from rainbow_keras.datasets.episode import LoggedEpisode
from rainbow_keras.type_aliases import Label, Observation

MOST_ACTIONS = 256


def observation_space(episodes: list[LoggedEpisode]) -> gym.Space:
    first = episodes[0].observations[0]
    if isinstance(first, int | np.integer):
        raise ValueError(
            "An observation that is one whole number could be an amount or a category. Pass "
            "observation_space=gymnasium.spaces.Discrete(n) for categories, or give floats."
        )
    return _space_like(first)


def action_labels(episodes: list[LoggedEpisode]) -> list[Label]:
    """The different actions, in order."""
    try:
        labels = {np.asarray(action).item() for episode in episodes for action in episode.actions}
        ordered = sorted(labels)
    except (TypeError, ValueError):
        raise ValueError(
            "The actions must all be single numbers, or all be names. For actions with several "
            "dimensions, pass action_space=."
        ) from None
    require_few(ordered, "The episodes")
    return ordered


def require_few(actions: Sequence[Label], holder: str) -> None:
    if any(action != action for action in actions):  # only NaN differs from itself
        raise ValueError(f"{holder} must have an action for each step, but one is NaN.")
    if len(actions) > MOST_ACTIONS:
        raise ValueError(
            f"{holder}: there are {len(actions):,} different actions, and the limit is "
            f"{MOST_ACTIONS}. Round them to a few values, so that each occurs often."
        )


def _space_like(value: Observation) -> gym.Space:
    if isinstance(value, Mapping):
        return gym.spaces.Dict({key: _space_like(part) for key, part in value.items()})
    array = np.asarray(value)
    if array.dtype == np.uint8:
        return gym.spaces.Box(0, 255, array.shape, np.uint8)
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"An observation must be numbers; got {value!r:.60}. Dataset.from_table takes text."
        )
    return gym.spaces.Box(-np.inf, np.inf, array.shape)
