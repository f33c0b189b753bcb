"""From an observation space to its fields: one for each array that an observation holds."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np

from rainbow_keras.envs.spaces import Env, Processor, Space, is_a, overrides, single_space
from rainbow_keras.observations import Field, Path, fields_like, name_of

_FINEST = 1e-6  # the narrowest range that float32 can tell apart, as a share of a value's size


def fields_of(space: Space, leave_out: Sequence[str] = ()) -> list[Field]:
    """From a Gymnasium space, from the list that `get_config` gives for one, or from None."""
    if space is None or isinstance(space, list):
        return [Field.from_json(field) for field in space or ()]
    parts = dict(_parts(space, ()))
    return [_field(parts[path], path) for path in _kept(list(parts), leave_out)]


def observed_fields(env: Env, processor: Processor | None, leave_out: Sequence[str]) -> list[Field]:
    """The fields of what the agent will see: the env's observations, after the processor."""
    space = single_space(env, "observation")
    if space is None:
        raise ValueError("The env has no observation_space. Use RainbowAgent(input_shape=...).")
    if processor is None or not overrides(processor, "process_observation"):
        return fields_of(space, leave_out)
    space = copy.deepcopy(space)  # sampling would advance the env's own generator
    space.seed(0)
    example = processor.process_observation(space.sample())
    fields = {field.path: field for field in fields_like(example)}
    kept = [fields[path] for path in _kept(list(fields), leave_out)]
    return [field.settled(example, keep_floats=True) if field.path else field for field in kept]


def _parts(space: Space, path: Path) -> Iterator[tuple[Path, Space]]:
    if is_a(space, "Dict") or is_a(space, "Tuple"):
        keys = space.spaces if is_a(space, "Dict") else range(len(space.spaces))
        for key in sorted(keys, key=lambda key: (isinstance(key, str), key)):
            yield from _parts(space.spaces[key], (*path, key))
    else:
        yield path, space


def _kept(paths: list[Path], leave_out: Sequence[str]) -> list[Path]:
    def is_within(path: Path, name: str) -> bool:
        return f"{name_of(path)}.".startswith(f"{name}.")

    kept = [path for path in paths if not any(is_within(path, name) for name in leave_out)]
    all_exist = all(any(is_within(path, name) for path in paths) for name in leave_out)
    if not (kept and all_exist):
        raise ValueError(
            "leave_out must name some, but not all, of the observation's parts: "
            f"{[name_of(path) for path in paths]}; got {list(leave_out)}."
        )
    return kept


def _field(space: Space, path: Path) -> Field:
    if is_a(space, "Discrete") or is_a(space, "MultiDiscrete"):
        return _field_of_categories(space, path)
    if is_a(space, "Box") or is_a(space, "MultiBinary"):
        return _field_of_numbers(space, path)
    if path:
        raise ValueError(
            f"The observation's {name_of(path)!r} is a {type(space).__name__}, which is not "
            f"supported. Pass leave_out={[name_of(path)]}, or convert it in process_observation."
        )
    raise ValueError(
        f"Observations from {space} are not supported. Use Box, Discrete, MultiDiscrete, "
        "MultiBinary, or a Dict or Tuple of them; or convert them in process_observation."
    )


def _field_of_categories(space: Space, path: Path) -> Field:
    starts = np.asarray(getattr(space, "start", 0))
    ends = starts + (space.n if is_a(space, "Discrete") else space.nvec)
    ranges = np.stack(np.broadcast_arrays(starts, ends), axis=-1).reshape(-1, 2)
    ranges_differ = np.ptp(ranges, axis=0).any()
    return Field(
        path,
        tuple(space.shape),
        np.dtype(space.dtype).name,
        categories=int(ends.max()) - int(starts.min()),
        first_category=int(starts.min()),
        ranges=ranges.tolist() if ranges_differ else None,
    )


def _field_of_numbers(space: Space, path: Path) -> Field:
    low = np.float64(getattr(space, "low", 0))
    high = np.float64(getattr(space, "high", 1))
    rounding = _FINEST * np.abs(np.nan_to_num(low, neginf=0))
    if np.any((low < high) & (high < low + rounding)):
        raise ValueError(
            f"{name_of(path)!r} has an entry whose range is so narrow for its size that "
            "float32 would round its changes away. Subtract its lower bound in a wrapper."
        )
    dtype = np.dtype(space.dtype).name.replace("float64", "float32")
    return Field(path, tuple(map(int, space.shape)), dtype).within(low.min(), high.max())
