"""Reading an env's action space, and turning the agent's numbers into the env's own actions."""

import math
from typing import Any, NamedTuple

import numpy as np

from rainbow_keras.actions import Action
from rainbow_keras.envs.spaces import is_a, overrides, single_space
from rainbow_keras.settings.groups import TaskSettings

BINS = 5  # values for each dimension of a Box
_MOST_VALUES = 100_000  # over all dimensions


class EnvActions(NamedTuple):
    first: int = 0  # what the env calls action 0
    values: list[list[float]] | None = None  # each branch's
    shape: Any = ()
    dtype: str = ""

    def __call__(self, action: Action) -> Any:
        if self.values is None:
            return action + self.first
        chosen = [row[choice] for row, choice in zip(self.values, action, strict=True)]
        return np.array(chosen, self.dtype).reshape(self.shape)


def offered(env: Any, processor: Any, bins: int = BINS) -> dict[str, Any]:
    """The settings that describe the actions, or none if neither env nor processor says."""
    if hasattr(processor, "nb_actions"):
        return {"nb_actions": int(processor.nb_actions), "action_branches": None}
    space = single_space(env, "action")
    if space is None or overrides(processor, "process_action"):
        return {}
    if is_a(space, "Discrete"):
        return {"nb_actions": int(space.n), "action_branches": None}
    sizes = tuple(map(len, values_per_dimension(space, bins)))
    return {"nb_actions": sum(sizes), "action_branches": sizes}


def env_actions(env: Any, processor: Any, settings: TaskSettings) -> EnvActions:
    """Refuses an env whose actions are not the agent's."""
    bins = max(2, *(settings.action_branches or [BINS]))
    wanted = offered(env, processor, bins)
    if wanted.get("action_branches") and not settings.action_branches:
        raise ValueError(
            f"The agent chooses one numbered action, but the env's action space is "
            f"{single_space(env, 'action')}. Build it with RainbowAgent.for_env(env), or with "
            "processor=DiscreteActionProcessor(env.action_space) or one with process_action."
        )
    for name, value in wanted.items():
        if value != getattr(settings, name):
            raise ValueError(
                f"The agent has {name}={getattr(settings, name)}, but the env and processor "
                f"offer {value}. Build it with {name}={value}."
            )
    space = single_space(env, "action")
    if space is None or overrides(processor, "process_action"):
        return EnvActions()
    if not settings.action_branches:
        return EnvActions(int(getattr(space, "start", 0)))
    values = [np.asarray(row).tolist() for row in values_per_dimension(space, bins)]
    return EnvActions(0, values, tuple(map(int, space.shape)), np.dtype(space.dtype).name)


def values_per_dimension(space: Any, bins: int) -> list[Any]:
    """A `Box` gets `bins` evenly spaced values, ends included."""
    if is_a(space, "Discrete"):
        return [getattr(space, "start", 0) + np.arange(space.n)]
    if not any(is_a(space, kind) for kind in ("Box", "MultiDiscrete", "MultiBinary")):
        raise ValueError(f"Actions from {space} need a processor of your own, with process_action.")
    size = math.prod(space.shape)
    count = np.sum(getattr(space, "nvec", size * (bins if is_a(space, "Box") else 2)), dtype=float)
    if count > _MOST_VALUES:
        raise ValueError(
            f"{space} has {count:,.0f} values over all its dimensions, and the limit is "
            f"{_MOST_VALUES:,}. List the useful actions in a processor of your own."
        )
    if is_a(space, "MultiDiscrete"):
        starts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel()
        return [range(s, s + n) for s, n in zip(starts, space.nvec.ravel(), strict=True)]
    if is_a(space, "MultiBinary"):
        return [range(2)] * size
    if not (np.isfinite(space.low).all() and np.isfinite(space.high).all()):
        raise ValueError(f"{space} is unbounded. Pass a Box with the bounds to act within.")
    grid = np.linspace(space.low.ravel(), space.high.ravel(), bins, axis=1)
    return [np.unique(row if space.dtype.kind == "f" else row.round()) for row in grid]
