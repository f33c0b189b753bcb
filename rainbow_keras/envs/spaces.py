"""Asking about envs, spaces and processors. Spaces are known by class name, so old Gym's work."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rainbow_keras.type_aliases import Action, EnvAction, Info, Observation

Env: TypeAlias = gym.Env | gym.vector.VectorEnv  # old Gym envs pass for the first
# A Gymnasium or old Gym space. The two share no base class, and `is_a` tells the kinds apart.
Space: TypeAlias = Any

TWO_PLAYERS = "two_players"  # in an env's metadata, which wrappers and vector envs pass on


class Processor(Protocol):
    """What acting needs of keras-rl's `Processor`. Importing that class would load Keras."""

    def process_observation(self, observation: Observation) -> Observation: ...

    def process_action(self, action: Action) -> EnvAction: ...

    def process_step(
        self, observation: Observation, reward: float, done: bool, info: object
    ) -> tuple[Observation, float, bool, Info]: ...


def spec_of(env: Env) -> EnvSpec | None:
    """Of one env, also within a vector env. Those in other processes are not asked."""
    inner = getattr(getattr(env, "unwrapped", env), "envs", None)
    return getattr(inner[0] if isinstance(inner, list) else env, "spec", None)


def has_time_limit(env: Env) -> bool:
    is_wrapped = hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr("_max_episode_steps")
    if is_wrapped or getattr(env, "has_time_limit", False):
        return True
    spec = spec_of(env)
    arguments = getattr(spec, "kwargs", None) or {}
    return bool(getattr(spec, "max_episode_steps", 0)) or "max_num_frames_per_episode" in arguments


def single_space(env: Env, name: str) -> Space:
    """The "action" or "observation" space of one env, also within a vector env, or None."""
    space = getattr(env, f"single_{name}_space", None)
    return getattr(env, f"{name}_space", None) if space is None else space


def is_a(space: Space, kind: str) -> bool:
    return any(base.__name__ == kind for base in type(space).__mro__)


def as_declared(observation: Observation, space: Space) -> Observation:
    """A first observation with floats where the space has them, since it decides the dtypes."""
    if is_a(space, "Box") and np.dtype(space.dtype).kind == "f":
        return float(observation) if isinstance(observation, int | np.integer) else observation
    if is_a(space, "Dict") and isinstance(observation, dict):
        return {key: as_declared(part, space.spaces.get(key)) for key, part in observation.items()}
    return observation


def overrides(processor: object, hook: str) -> bool:
    """Whether the processor does anything in this hook."""
    method = getattr(processor, hook, None)
    return method is not None and getattr(method, "__module__", None) != "rl.core"


def batch_hook(processor: object) -> Callable | None:
    """The processor's `process_state_batch`, if it does anything."""
    hook = "process_state_batch"
    return getattr(processor, hook) if overrides(processor, hook) else None
