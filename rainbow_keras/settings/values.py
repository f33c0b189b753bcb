"""The values that settings may take."""

import itertools
from typing import Any

from rainbow_keras.checks import OneOf, Real, Whole, sizes

MEMORY_TYPES = ("replay", "per_greedy", "per_proportional", "per_rankbase", "td_error", "custom")
RANK_LAWS = ("paper", "power", "linear")
EVICTIONS = ("oldest", "lowest")
NEW_PRIORITIES = ("max_ever", "max_stored")
ENCODERS = ("nature", "nature_same", "data_efficient", "small", "compact", "impala")
DISTRIBUTIONS = ("enable_c51", "enable_quantiles", "enable_iqn")
MOST_RANDOM_STEPS = 100_000
MOST_ENVS = 4_096

FRACTION = Real(0, 1)
WIDTH = Whole(1, 16_384)
POSITIVE = Real(0, above=True)


def encoder(name: str, value: Any) -> str | tuple[tuple[int, ...], ...]:
    return OneOf(ENCODERS)(name, value) if isinstance(value, str) else convolutions(name, value)


def widths(name: str, value: Any) -> tuple[int, ...]:
    return tuple(WIDTH(f"A size in {name}", size) for size in sizes(name, value))


def state_width(name: str, value: Any) -> int:
    if (width := WIDTH(name, value)) % 4:
        raise ValueError(f"{name} must be a multiple of 4; got {value!r}.")
    return width


def branches(name: str, value: Any) -> tuple[int, ...]:
    if not (found := sizes(name, value)):
        raise ValueError(f"{name} must list the size of each branch, or be None; got {value!r}.")
    return found


def part_names(name: str, value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, tuple | list) and all(isinstance(n, str | int) for n in names)):
        raise ValueError(f"{name} must be a list of names, such as ['mission']; got {value!r}.")
    return tuple(map(str, names))


def convolutions(name: str, value: Any) -> tuple[tuple[int, ...], ...]:
    rows = _rows(name, value, "[filters, kernel size, stride]", 3)
    return tuple(widths(name, row) for row in rows)


def epsilon_points(name: str, value: Any) -> tuple[tuple[int, float], ...]:
    rows = _rows(name, value, "[step, epsilon]", 2)
    points = tuple(
        (Whole(0)(f"A step in {name}", s), FRACTION(f"An epsilon in {name}", e)) for s, e in rows
    )
    if any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
        raise ValueError(f"The steps in {name} must rise; got {value!r}.")
    return points


def _rows(name: str, value: Any, form: str, width: int) -> Any:
    lists = tuple | list
    if not (
        isinstance(value, lists)
        and value
        and all(isinstance(r, lists) and len(r) == width for r in value)
    ):
        raise ValueError(f"{name} must be a list of {form}; got {value!r}.")
    return value
