"""Checking the rewards and flags that envs, logs and users' loops give."""

import math

import numpy as np

from rainbow_keras.checks import flag


def read_reward(reward: object, step: int, source: str, clip: bool = False) -> float:
    """The reward as a finite float. `step` and `source` are for the error."""
    try:
        value = float(reward.item() if isinstance(reward, np.ndarray) else reward)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise TypeError(
            f"At step {step + 1:,}, {source} gave a reward of {reward!r}. It must be one number."
        ) from None
    if not math.isfinite(value):
        raise ValueError(f"At step {step + 1:,}, {source} gave a reward of {value}.")
    return min(1.0, max(-1.0, value)) if clip else value


def read_flag(name: str, value: object) -> bool:
    """Unlike `bool`, it takes neither "False", NaN nor [False, False] for true."""
    array = np.asarray(value, object)
    return flag(name, array.item() if array.size == 1 else value)
