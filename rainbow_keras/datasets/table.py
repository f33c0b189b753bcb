"""From a table with a row for each decision, to episodes."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from rainbow_keras.datasets import csv_file
from rainbow_keras.datasets.cells import Cells
from rainbow_keras.datasets.episode import LoggedEpisode
from rainbow_keras.datasets.inferred_spaces import require_few
from rainbow_keras.files import PathLike
from rainbow_keras.type_aliases import Label

_MOST_CATEGORIES = 1_000  # in a column

Columns = dict[str, list[Label] | None]  # the categories of each, or None for numbers


class Roles(NamedTuple):
    """The names of the columns, by what they hold."""

    observation: list[str]
    action: str
    reward: str
    episode: str | None
    terminated: str | None
    time: str | None

    def names(self) -> list[str]:
        others = [name for name in self[1:] if name is not None]
        return list(dict.fromkeys([*self.observation, *others]))


def read(
    table: PathLike | pd.DataFrame, roles: Roles
) -> tuple[list[LoggedEpisode], list[Label], Columns]:
    """The episodes, the different actions, and the observation's columns."""
    _require_sound(roles)
    if isinstance(table, pd.DataFrame):
        cells = Cells.of_data_frame(table, roles.names())
    else:
        cells = csv_file.read(table, roles.names())

    owners = np.zeros(len(cells), int)
    if roles.episode is not None:
        owners = cells.groups(roles.episode)
    order = _order(cells, roles, owners)
    cells = cells.in_order(order)
    is_last = np.append(np.diff(owners[order]) != 0, True)
    terminated = np.zeros(len(cells), bool)
    if roles.terminated is not None:
        terminated = cells.flags(roles.terminated)
    is_last |= terminated

    # A last row is no step if its episode was only cut, or if it shows just how that ended.
    shows_the_end = terminated & cells.is_empty(roles.action) & cells.is_empty(roles.reward)
    is_step = ~is_last | (terminated & ~shows_the_end)
    if not is_step.any():
        raise ValueError(
            f"{cells.source} has no step to learn from: each episode has one row, and without a "
            "next row it is unknown what came of that. If each row is a whole episode, add a "
            "column that is always true, and name it as terminated."
        )
    steps = cells.in_order(np.flatnonzero(is_step))
    actions = steps.labels(roles.action)
    labels = sorted(pd.unique(actions).tolist())
    require_few(labels, f"{cells.source}, column {roles.action!r}")
    rewards = steps.numbers(roles.reward)
    observations, columns = _observations(cells, roles.observation)

    # A last row that is a step has no next row, so its own observation stands in. It is not used.
    observations = np.repeat(observations, 1 + (is_last & is_step), axis=0)
    step_bounds = np.append(0, np.cumsum(is_step)[is_last]).tolist()
    endings = terminated[is_last].tolist()
    episodes = []
    for index, (start, stop) in enumerate(itertools.pairwise(step_bounds)):
        if start < stop:
            seen = observations[start + index : stop + index + 1]
            own = slice(start, stop)
            episodes.append(LoggedEpisode(seen, actions[own], rewards[own], endings[index]))
    return episodes, labels, columns


def _require_sound(roles: Roles) -> None:
    if not roles.observation or len(set(roles.observation)) < len(roles.observation):
        raise ValueError(f"observation must name one or more columns, each once; got {roles[0]}.")
    for name in (roles.action, roles.reward, roles.terminated):
        if name in roles.observation:
            raise ValueError(
                f"The column {name!r} is not known before the decision, so it cannot be part of "
                "the observation. Leave it out, or add a column with the row before's value."
            )


def _order(cells: Cells, roles: Roles, owners: np.ndarray) -> np.ndarray:
    """The rows' places, episode by episode."""
    as_written = np.argsort(owners, kind="stable")
    if roles.time is None:
        return as_written
    times = cells.times(roles.time)
    order = np.lexsort((times, owners))
    is_tied = (np.diff(owners[order]) == 0) & (times[order][1:] == times[order][:-1])
    if is_tied.any() and not np.array_equal(order, as_written):
        place = order[1 + is_tied.argmax()]
        raise ValueError(
            f"{cells.where(roles.time, place)} has the time of another row of its episode, so "
            "their order is unknown. Give finer times, or name the column of the episodes."
        )
    return order


def _observations(cells: Cells, names: list[str]) -> tuple[np.ndarray, Columns]:
    """A row of floats for each row of the table, or of objects if a column holds text."""
    values = {}
    columns: Columns = {}
    for name in names:
        if cells.holds_numbers(name):
            values[name] = cells.numbers(name)
            columns[name] = None
            continue
        values[name] = cells.labels(name).astype(object)
        categories = sorted(pd.unique(values[name]).tolist())
        if len(categories) > _MOST_CATEGORIES:
            raise ValueError(
                f"{cells.source}, column {name!r}: there are {len(categories):,} categories, and "
                f"the limit is {_MOST_CATEGORIES:,}. Group them, or leave the column out."
            )
        columns[name] = categories
    return np.column_stack(list(values.values())), columns
