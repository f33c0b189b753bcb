"""Argument checks whose errors name the cause and the fix."""

import difflib
import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Whole:
    """Accepts a whole number from `low` to `high`, also when written as 1e5."""

    low: int = 1
    high: float = math.inf

    def __call__(self, name: str, value: Any) -> int:
        if _is_number(value) and math.isfinite(value) and value == int(value) >= self.low:
            if value > self.high:
                raise ValueError(f"{name} is {value:,}, and the limit is {self.high:,}. Lower it.")
            return int(value)
        raise ValueError(f"{name} must be a whole number of at least {self.low}; got {value!r}.")


@dataclass(frozen=True)
class Real:
    """Accepts a finite number in a range; `above` leaves the lower end out."""

    low: float = -math.inf
    high: float = math.inf
    above: bool = False

    def __call__(self, name: str, value: Any) -> float:
        inside = _is_number(value) and math.isfinite(value) and self.low <= value <= self.high
        if inside and not (self.above and value == self.low):
            return float(value)
        opening = "(" if self.above or math.isinf(self.low) else "["
        closing = ")" if math.isinf(self.high) else "]"
        interval = f"{opening}{self.low:g}, {self.high:g}{closing}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")


@dataclass(frozen=True)
class OneOf:
    """Accepts one of a few strings."""

    choices: Collection[str]

    def __call__(self, name: str, value: Any) -> str:
        if isinstance(value, str) and value in self.choices:
            return value
        listed = ", ".join(map(repr, self.choices))
        hint = nearest(value, self.choices)
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.{hint}")


def flag(name: str, value: Any) -> bool:
    if isinstance(value, int | float | np.bool_) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name} must be True or False; got {value!r}.")


def sizes(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, tuple | list):
        raise ValueError(f"{name} must be a list of sizes, such as [64]; got {value!r}.")
    return tuple(Whole()(f"Each size in {name}", size) for size in value)


def nearest(word: Any, valid: Collection[str]) -> str:
    """A sentence that suggests the closest valid word, or nothing if none is close."""
    close = difflib.get_close_matches(str(word), list(valid), n=1, cutoff=0.5)
    return f" Did you mean {close[0]!r}?" if close else ""


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)
