"""Goal envs, as Gymnasium-Robotics and Stable-Baselines3 define them."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import gymnasium as gym

from rainbow_keras.envs.spaces import Env, is_a, single_space
from rainbow_keras.observations import Field

ACHIEVED = "achieved_goal"
DESIRED = "desired_goal"

GoalFunction = Callable[[object, object, object], object]  # of those two goals, and an info


class GoalFunctions(NamedTuple):
    compute_reward: GoalFunction
    compute_terminated: GoalFunction | None


def goal_functions(env: Env) -> GoalFunctions | None:
    """None unless it is a goal env, which may be under wrappers or within a vector env."""
    space = single_space(env, "observation")
    if not (is_a(space, "Dict") and {ACHIEVED, DESIRED} <= space.spaces.keys()):
        return None
    compute_reward = _method(env, "compute_reward")
    if compute_reward is None:
        return None
    return GoalFunctions(compute_reward, _method(env, "compute_terminated"))


def has_goals(fields: Sequence[Field]) -> bool:
    """Whether an agent that observes these sees both goals, each as one array."""
    return {(ACHIEVED,), (DESIRED,)} <= {field.path for field in fields}


def _method(env: Env, name: str) -> GoalFunction | None:
    """That of the outermost wrapper which has one."""
    base = getattr(env, "unwrapped", env)
    if isinstance(base, gym.vector.SyncVectorEnv):
        return _method(base.envs[0], name)
    if isinstance(base, gym.vector.AsyncVectorEnv):
        has_method = all(base.call("has_wrapper_attr", name))
        return functools.partial(_call_first, base, name) if has_method else None
    if isinstance(env, gym.Wrapper):
        return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
    return getattr(env, name, None) or getattr(base, name, None)


def _call_first(envs: gym.vector.AsyncVectorEnv, name: str, *arguments: object) -> object:
    return envs.call(name, *arguments)[0]
