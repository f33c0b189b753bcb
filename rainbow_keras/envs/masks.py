"""Action masks from an env's `action_masks()` method, as sb3-contrib's users write it."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

_METHOD = "action_masks"


def mask_reader(env: Any) -> Callable[[], Any] | None:
    """A function that gives each env's mask for its present state, if it has that method."""
    if isinstance(base := getattr(env, "unwrapped", env), gym.vector.VectorEnv):
        can_ask = isinstance(base, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
        if can_ask and all(base.call("has_wrapper_attr", _METHOD)):  # type: ignore[attr-defined]
            return lambda: base.call(_METHOD)  # type: ignore[attr-defined]
        return getattr(base, _METHOD, None)
    is_wrapped = isinstance(env, gym.Wrapper) and env.has_wrapper_attr(_METHOD)
    method = env.get_wrapper_attr(_METHOD) if is_wrapped else getattr(env, _METHOD, None)
    return (lambda: [method()]) if callable(method) else None


def with_mask(info: Any, mask: Any) -> Any:
    return {"action_mask": mask, **info} if isinstance(info, dict) else info
