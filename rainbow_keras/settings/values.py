"""The values that settings may take. Each function here checks one kind, as in checks.py."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from rainbow_keras.checks import OneOf, Real, Whole, sizes

Convolutions: TypeAlias = tuple[tuple[int, ...], ...]  # each is (filters, kernel size, stride)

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


def encoder(name: str, value: object) -> str | Convolutions:
    """Accepts the name of a built-in image encoder, or a list of convolutions."""
    if isinstance(value, str):
        return OneOf(ENCODERS)(name, value)
    return convolutions(name, value)


def widths(name: str, value: object) -> tuple[int, ...]:
    """Accepts a list of layers' widths."""
    return tuple(WIDTH(f"A size in {name}", size) for size in sizes(name, value))


def state_width(name: str, value: object) -> int:
    """Accepts the size of a recurrent state."""
    width = WIDTH(name, value)
    if width % 4 != 0:
        raise ValueError(f"{name} must be a multiple of 4; got {value!r}.")
    return width


def action_sizes(name: str, value: object) -> tuple[int, ...]:
    """Accepts the number of choices in each dimension of an action."""
    found = sizes(name, value)
    if not found:
        raise ValueError(f"{name} must list the size of each dimension, or be None; got {value!r}.")
    return found


def part_names(name: str, value: object) -> tuple[str, ...]:
    """Accepts keys of a `Dict` observation or positions in a `Tuple`, or a single key."""
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, tuple | list) or not all(isinstance(n, str | int) for n in names):
        raise ValueError(f"{name} must be a list of names, such as ['mission']; got {value!r}.")
    return tuple(map(str, names))


def convolutions(name: str, value: object) -> Convolutions:
    """Accepts a list of [filters, kernel size, stride]."""
    rows = _rows(name, value, "[filters, kernel size, stride]", 3)
    return tuple(widths(name, row) for row in rows)


def epsilon_points(name: str, value: object) -> tuple[tuple[int, float], ...]:
    """Accepts a list of [step, epsilon], with rising steps."""
    points = tuple(
        (Whole(0)(f"A step in {name}", step), FRACTION(f"An epsilon in {name}", epsilon))
        for step, epsilon in _rows(name, value, "[step, epsilon]", 2)
    )
    steps = [step for step, _ in points]
    if any(earlier >= later for earlier, later in itertools.pairwise(steps)):
        raise ValueError(f"The steps in {name} must rise; got {value!r}.")
    return points


def _rows(name: str, value: object, form: str, width: int) -> Sequence[Sequence[object]]:
    """Accepts one or more lists of `width` entries. `form` shows such a list in the message."""

    def is_row(row: object) -> bool:
        return isinstance(row, tuple | list) and len(row) == width

    if isinstance(value, tuple | list) and value and all(map(is_row, value)):
        return value
    raise ValueError(f"{name} must be a list of {form}; got {value!r}.")


# Changes that give a helper network the agent's own layers under a head with plain outputs.
PLAIN_HEAD: dict[str, Any] = dict.fromkeys(
    (*DISTRIBUTIONS, "enable_noisynet", "scale_returns"), False
)
PLAIN_HEAD |= {"target_model_update": 1, "target_update_unit": "steps", "learning_rate_steps": None}
