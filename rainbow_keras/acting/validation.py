"""Reading the rewards and action masks that envs, logs and users' loops give."""

import math
from typing import Any

import numpy as np

from rainbow_keras.actions import Actions
from rainbow_keras.checks import flag

Mask = np.ndarray | None  # True for each legal action


def read_reward(reward: Any, step: int, source: str, clip: bool = False) -> float:
    try:
        value = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise TypeError(
            f"At step {step + 1:,}, {source} gave a reward of {reward!r}. It must be one number."
        ) from None
    if not math.isfinite(value):
        raise ValueError(f"At step {step + 1:,}, {source} gave a reward of {value}.")
    return min(1.0, max(-1.0, value)) if clip else value


def read_flag(name: str, value: Any) -> bool:
    """Unlike `bool`, it takes neither "False", NaN nor [False, False] for true."""
    return flag(name, np.asarray(value).item() if np.size(value) == 1 else value)


def read_mask(
    mask: Any, actions: Actions, may_be_empty: bool = False, observation: Any = None
) -> Mask:
    """The mask that was given, or else one within the observation, where PettingZoo has it."""
    if mask is None and isinstance(observation, dict):
        mask = observation.get("action_mask")
    if mask is None:
        return None
    mask = actions.flat_mask(mask)
    if not np.iterable(mask) or np.array(mask, object).shape != (actions.count,):
        raise ValueError(
            f"action_mask must have one entry for each of the {actions.count} actions; "
            f"got {mask!r}."
        )
    legal = np.array(mask, bool)
    if not (legal == np.asarray(mask)).all():
        raise ValueError(f"action_mask must hold only True and False, or 1 and 0; got {mask!r}.")
    if not may_be_empty and actions.is_stuck(legal):
        raise ValueError("action_mask allows no action, but the episode has not ended.")
    return legal
