"""Reading an env's spaces. Spaces are recognised by class name, so old Gym's work too."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from rainbow_keras.observations import Field, Path, fields_like, name_of

Env: TypeAlias = gym.Env | gym.vector.VectorEnv  # old Gym envs pass for the first

PETTING_ZOO = "pettingzoo:"  # starts an id, as in pettingzoo:classic/tictactoe-v3
TWO_PLAYERS = "two_players"  # in an env's metadata, which wrappers and vector envs pass on
_FINEST = 1e-6  # of an observation's size


def spec_of(env: Any) -> Any:
    """Of one env, also within a vector env. Those in other processes are not asked."""
    inner = getattr(getattr(env, "unwrapped", env), "envs", None)
    return getattr(inner[0] if isinstance(inner, list) else env, "spec", None)


def has_time_limit(env: Any) -> bool:
    is_limited = hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr("_max_episode_steps")
    if is_limited or getattr(env, "has_time_limit", False):
        return True
    spec = spec_of(env)
    arguments = getattr(spec, "kwargs", None) or {}
    return bool(getattr(spec, "max_episode_steps", 0)) or "max_num_frames_per_episode" in arguments


def as_declared(observation: Any, space: Any) -> Any:
    """A first observation with floats where the space has them, since it decides the dtypes."""
    if is_a(space, "Box") and np.dtype(space.dtype).kind == "f":
        return float(observation) if isinstance(observation, int | np.integer) else observation
    if is_a(space, "Dict") and isinstance(observation, dict):
        return {key: as_declared(part, space.spaces.get(key)) for key, part in observation.items()}
    return observation


def overrides(processor: Any, hook: str) -> bool:
    """Whether the processor does anything in this hook. Importing keras-rl would load Keras."""
    method = getattr(processor, hook, None)
    return method is not None and getattr(method, "__module__", None) != "rl.core"


def batch_hook(processor: Any) -> Any:
    return processor.process_state_batch if overrides(processor, "process_state_batch") else None


def single_space(env: Any, name: str) -> Any:
    """The "action" or "observation" space of one env, also within a vector env."""
    space = getattr(env, f"single_{name}_space", None)
    return getattr(env, f"{name}_space", None) if space is None else space


def fields_of(space: Any, leave_out: Sequence[str] = ()) -> list[Field]:
    """From a Gymnasium space, from the list that `get_config` gives for one, or from None."""
    if space is None or isinstance(space, list):
        return [Field.from_json(field) for field in space or ()]
    parts = dict(_parts(space, ()))
    return [_field(parts[path], path) for path in _kept(list(parts), leave_out)]


def _parts(space: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if is_a(space, "Dict") or is_a(space, "Tuple"):
        parts = sorted(space.spaces.items()) if is_a(space, "Dict") else enumerate(space.spaces)
        for key, part in parts:
            yield from _parts(part, (*path, key))
    else:
        yield path, space


def _kept(paths: list[Path], leave_out: Sequence[str]) -> list[Path]:
    def is_within(path: Path, name: str) -> bool:
        return f"{name_of(path)}.".startswith(f"{name}.")

    kept = [path for path in paths if not any(is_within(path, name) for name in leave_out)]
    if not kept or not all(any(is_within(path, name) for path in paths) for name in leave_out):
        raise ValueError(
            "leave_out must name some, but not all, of the observation's parts: "
            f"{[name_of(path) for path in paths]}; got {list(leave_out)}."
        )
    return kept


def _field(space: Any, path: Path) -> Field:
    if is_a(space, "Discrete") or is_a(space, "MultiDiscrete"):
        start = np.asarray(getattr(space, "start", 0))
        end = start + (space.n if is_a(space, "Discrete") else space.nvec)
        first, dtype = int(start.min()), np.dtype(space.dtype).name
        ranges = np.stack(np.broadcast_arrays(start, end), axis=-1).reshape(-1, 2)
        own = ranges.tolist() if np.ptp(ranges, axis=0).any() else None
        return Field(path, tuple(space.shape), dtype, int(end.max()) - first, first, ranges=own)
    if is_a(space, "Box") or is_a(space, "MultiBinary"):
        dtype = np.dtype(space.dtype).name.replace("float64", "float32")
        low, high = (np.float64(getattr(space, *end)) for end in (("low", 0), ("high", 1)))
        if np.any((low < high) & (high < low + _FINEST * np.abs(np.nan_to_num(low, neginf=0)))):
            raise ValueError(
                f"{name_of(path)!r} has an entry whose range is so narrow for its size that "
                "float32 would round its changes away. Subtract its lower bound in a wrapper."
            )
        return Field(path, tuple(map(int, space.shape)), dtype).within(low.min(), high.max())
    if path:
        raise ValueError(
            f"The observation's {name_of(path)!r} is a {type(space).__name__}, which is not "
            f"supported. Pass leave_out={[name_of(path)]}, or convert it in process_observation."
        )
    raise ValueError(
        f"Observations from {space} are not supported. Use Box, Discrete, MultiDiscrete, "
        "MultiBinary, or a Dict or Tuple of them; or convert them in process_observation."
    )


def observed_fields(env: Any, processor: Any, leave_out: Sequence[str]) -> list[Field]:
    """The fields of what the agent will see: the env's observations, after the processor."""
    space = single_space(env, "observation")
    if space is None:
        raise ValueError("The env has no observation_space. Use RainbowAgent(input_shape=...).")
    if not overrides(processor, "process_observation"):
        return fields_of(space, leave_out)
    space = copy.deepcopy(space)  # sampling would advance the env's own generator
    space.seed(0)
    example = processor.process_observation(space.sample())
    fields = {field.path: field for field in fields_like(example)}
    kept = [fields[path] for path in _kept(list(fields), leave_out)]
    return [field.settled(example, keep_floats=True) if field.path else field for field in kept]


def is_a(space: Any, kind: str) -> bool:
    return any(base.__name__ == kind for base in type(space).__mro__)
