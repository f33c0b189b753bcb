"""Action masks from an env's `action_masks()` method, as sb3-contrib's users write it."""

import functools
from collections.abc import Callable, Sequence

import gymnasium as gym

from rainbow_keras.envs.spaces import Env
from rainbow_keras.type_aliases import Info

_METHOD = "action_masks"
_HOLDS_ENVS = (gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv)

MaskReader = Callable[[], Sequence[object]]  # gives each env's mask for its present state


def mask_reader(env: Env) -> MaskReader | None:
    """None if the env has no such method."""
    base = getattr(env, "unwrapped", env)
    if isinstance(base, _HOLDS_ENVS) and all(base.call("has_wrapper_attr", _METHOD)):
        return functools.partial(base.call, _METHOD)
    if isinstance(base, gym.vector.VectorEnv):
        return getattr(base, _METHOD, None)
    if isinstance(env, gym.Wrapper) and env.has_wrapper_attr(_METHOD):
        method = env.get_wrapper_attr(_METHOD)
    else:
        method = getattr(env, _METHOD, None)
    return (lambda: [method()]) if callable(method) else None


def with_mask(info: Info, mask: object) -> Info:
    """A mask that the info holds already stands. An info that is no dict is refused later."""
    return {"action_mask": mask, **info} if isinstance(info, dict) else info
