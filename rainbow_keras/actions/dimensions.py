"""An env's action as a list of dimensions, each of which takes one of a few values."""

import bisect
import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rainbow_keras.type_aliases import EnvAction, Json

Values = range | list[float]  # those that one dimension may take, in rising order

_ROUNDING = 1e-5  # how far a logged action may lie outside a Box, as a share of its width


@dataclass(frozen=True)
class Dimensions:
    """Builds an env's action from an index for each dimension, and takes one apart again.

    `layout` mirrors the Gymnasium space. Its "kind" is the name of the space's class. A `Tuple` or
    a `Dict` has "parts", and an array has a "shape" and a "dtype".
    """

    layout: Json
    values: list[Values]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.values))

    def to_env(self, indices: Sequence[int] | np.ndarray) -> EnvAction:
        chosen = [values[index] for values, index in zip(self.values, indices, strict=True)]
        return _assemble(self.layout, iter(chosen))

    def from_env(self, name: str, action: EnvAction) -> list[int]:
        """The index in each dimension. In a `Box`, it is that of the nearest value."""
        try:
            entries = list(_entries(self.layout, action))
        except (LookupError, TypeError, ValueError):
            raise ValueError(
                f"{name} is {reprlib.repr(action)}, which does not have the form of the env's "
                f"actions, such as {reprlib.repr(self.to_env([0] * len(self.values)))}."
            ) from None
        indices = []
        for values, (number, is_binned) in zip(self.values, entries, strict=True):
            index = _nearest(values, number)
            slack = _ROUNDING * (values[-1] - values[0])
            is_within = values[0] - slack <= number <= values[-1] + slack
            if not (is_within if is_binned else values[index] == number):
                kind = "number" if is_binned else "whole number"
                raise ValueError(
                    f"{name} holds {number:g}, where the env takes a {kind} from {values[0]:g} to "
                    f"{values[-1]:g}. Give the env's own actions, as act() returns them."
                )
            indices.append(index)
        return indices

    def to_json(self) -> Json:
        return {"layout": self.layout, "values": list(map(_values_to_json, self.values))}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(data["layout"], list(map(_values_from_json, data["values"])))


def parts_of(layout: Json) -> list[tuple[str | int, Json]]:
    """The key and the layout of each part of a `Tuple` or a `Dict`."""
    keys = layout.get("keys", range(len(layout["parts"])))
    return list(zip(keys, layout["parts"], strict=True))


def count_dimensions(layout: Json) -> int:
    if "parts" in layout:
        return sum(map(count_dimensions, layout["parts"]))
    return math.prod(layout.get("shape", ()))


def _assemble(layout: Json, numbers: Iterator[float]) -> EnvAction:
    kind = layout["kind"]
    if kind == "Discrete":
        return next(numbers)
    if kind == "Tuple":
        return tuple(_assemble(part, numbers) for part in layout["parts"])
    if kind == "Dict":
        return {key: _assemble(part, numbers) for key, part in parts_of(layout)}
    own = [next(numbers) for _ in range(count_dimensions(layout))]
    return np.array(own, layout["dtype"]).reshape(layout["shape"])


def _entries(layout: Json, action: EnvAction) -> Iterator[tuple[float, bool]]:
    """Each number in an action, and whether it belongs to a `Box`."""
    if "parts" in layout:
        is_same_kind = isinstance(action, Mapping) == (layout["kind"] == "Dict")
        if not is_same_kind or len(action) != len(layout["parts"]):
            raise ValueError("The action has other parts than the space.")
        for key, part in parts_of(layout):
            yield from _entries(part, action[key])
        return
    numbers = np.ravel(np.asarray(action).tolist())
    if numbers.dtype.kind not in "biuf" or numbers.size != count_dimensions(layout):
        raise ValueError("The action has other numbers than the space.")
    for number in numbers.tolist():
        yield number, layout["kind"] == "Box"


def _nearest(values: Values, number: float) -> int:
    above = min(bisect.bisect_left(values, number), len(values) - 1)
    below = max(above - 1, 0)
    return below if number - values[below] < values[above] - number else above


def _values_to_json(values: Values) -> Json | list[float]:
    return {"start": values.start, "stop": values.stop} if isinstance(values, range) else values


def _values_from_json(data: Json | list[float]) -> Values:
    return range(data["start"], data["stop"]) if isinstance(data, dict) else data
