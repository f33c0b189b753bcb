"""A log's column as a list with an entry for each step."""

from collections.abc import Iterable, Mapping

import numpy as np


def by_step(column: Iterable, nb_rows: int | None = None, holds_tuples: bool = False) -> list:
    """Takes a sequence of steps, a pandas column, or a column for each part of a value.

    Minari gives a `Dict` as a dict of columns, and a `Tuple` as a tuple of columns.

    Args:
        column: the values.
        nb_rows: how many steps it should have, if its values may have parts.
        holds_tuples: whether its values are known to be tuples.
    """
    if hasattr(column, "to_numpy"):
        # pandas looks rows up by their labels, which sorting and grouping leave out of order.
        return list(column.to_numpy())
    if isinstance(column, Mapping):
        return _rows(column)
    if nb_rows is None or not isinstance(column, tuple) or _common_length(column) != nb_rows:
        return list(column)
    if len(column) == nb_rows and not holds_tuples:
        raise ValueError(
            f"A tuple of {nb_rows} arrays of {nb_rows} could be a row for each step, or a column "
            "for each part. Give a list with an entry for each step."
        )
    return _rows(column)


def _common_length(part: object) -> int | None:
    """The length of all the arrays in a nest of tuples and dicts, if they have one."""
    if isinstance(part, np.ndarray) and part.ndim:
        return len(part)
    if not isinstance(part, tuple | Mapping):
        return None
    lengths = set(map(_common_length, part.values() if isinstance(part, Mapping) else part))
    return lengths.pop() if len(lengths) == 1 else None


def _rows(columns: Iterable) -> list:
    if not isinstance(columns, tuple | Mapping):
        return by_step(columns)
    parts = list(map(_rows, columns.values() if isinstance(columns, Mapping) else columns))
    if len(set(map(len, parts))) > 1:
        raise ValueError(f"The columns of one episode differ in length: {list(map(len, parts))}.")
    rows = list(zip(*parts, strict=True))
    if isinstance(columns, Mapping):
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return rows
