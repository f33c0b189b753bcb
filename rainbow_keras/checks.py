"""Argument checks whose errors name the cause and the fix.

A check takes an argument's name and its value. It returns the value in a standard form, or raises
a ValueError.
"""

import difflib
import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np


@dataclass(frozen=True)
class Whole:
    """Accepts a whole number from `low` to `high`, also when written as 1e5."""

    low: int = 1
    high: float = math.inf

    def __call__(self, name: str, value: object) -> int:
        if not _is_finite_number(value) or value != int(value) or value < self.low:
            raise ValueError(
                f"{name} must be a whole number of at least {self.low}; got {value!r}."
            )
        if value > self.high:
            raise ValueError(f"{name} is {value:,}, and the limit is {self.high:,}. Lower it.")
        return int(value)


@dataclass(frozen=True)
class Real:
    """Accepts a finite number in a range. With `above`, the lower end itself is refused."""

    low: float = -math.inf
    high: float = math.inf
    above: bool = False

    def __call__(self, name: str, value: object) -> float:
        if _is_finite_number(value):
            is_high_enough = value > self.low if self.above else value >= self.low
            if is_high_enough and value <= self.high:
                return float(value)
        opening = "(" if self.above or math.isinf(self.low) else "["
        closing = ")" if math.isinf(self.high) else "]"
        interval = f"{opening}{self.low:g}, {self.high:g}{closing}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")


@dataclass(frozen=True)
class OneOf:
    """Accepts one of a few strings."""

    choices: Collection[str]

    def __call__(self, name: str, value: object) -> str:
        if isinstance(value, str) and value in self.choices:
            return value
        listed = ", ".join(map(repr, self.choices))
        hint = nearest(value, self.choices)
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.{hint}")


def flag(name: str, value: object) -> bool:
    """Accepts True and False, also when written as 1 and 0."""
    if isinstance(value, int | float | np.bool_) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name} must be True or False; got {value!r}.")


def sizes(name: str, value: object) -> tuple[int, ...]:
    """Accepts a list or a tuple of whole numbers from 1 on."""
    if not isinstance(value, tuple | list):
        raise ValueError(f"{name} must be a list of sizes, such as [64]; got {value!r}.")
    return tuple(Whole()(f"Each size in {name}", size) for size in value)


def nearest(word: object, valid: Collection[str]) -> str:
    """A sentence that suggests the closest valid word, or nothing if none is close."""
    close = difflib.get_close_matches(str(word), list(valid), n=1, cutoff=0.5)
    return f" Did you mean {close[0]!r}?" if close else ""


def _is_finite_number(value: object) -> TypeGuard[float]:
    # `numbers.Real` covers the first two types as well, but testing for it is slow.
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        return False
    return math.isfinite(value)
