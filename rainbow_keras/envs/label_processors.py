"""The processors of an agent for logs. They keep the user's own names, and are saved with it."""

from collections.abc import Mapping, Sequence

import numpy as np
from rl.core import Processor

from rainbow_keras.checks import nearest
from rainbow_keras.type_aliases import Json, Label


class ActionLabels(Processor):
    """Turns the index of an action into the number or the name that the logs have for it."""

    def __init__(self, action_labels: Sequence[Label]) -> None:
        self.action_labels = tuple(action_labels)

    @property
    def nb_actions(self) -> int:
        return len(self.action_labels)

    def process_action(self, action: int) -> Label:
        return self.action_labels[action]

    def get_config(self) -> Json:
        return {"action_labels": list(self.action_labels)}


class TableProcessor(ActionLabels):
    """Also turns a table's row into a vector, in which each category has an entry of its own.

    Args:
        action_labels: the different actions.
        columns: for the name of each column, its categories, or None if it holds numbers.
    """

    def __init__(
        self, action_labels: Sequence[Label], columns: Mapping[str, Sequence[Label] | None]
    ) -> None:
        super().__init__(action_labels)
        self.columns = dict(columns)

    @property
    def entry_names(self) -> list[str]:
        """What each entry of the vector stands for."""
        names = []
        for name, categories in self.columns.items():
            names += [name] if categories is None else [f"{name}={each}" for each in categories]
        return names

    def process_observation(self, observation: object) -> np.ndarray:
        entries: list[float] = []
        for name, value in zip(self.columns, self._values(observation), strict=True):
            categories = self.columns[name]
            if categories is None:
                entries.append(_number(name, value))
            else:
                entries += _one_hot(name, value, categories)
        return np.array(entries, np.float32)

    def get_config(self) -> Json:
        return super().get_config() | {"columns": list(self.columns.items())}

    @classmethod
    def from_config(cls, config: Json) -> "TableProcessor":
        return cls(config["action_labels"], dict(config["columns"]))

    def _values(self, row: object) -> Sequence[object] | np.ndarray:
        """A dict or a pandas row is read by name, and anything else by position."""
        if hasattr(row, "keys"):
            by_name = dict(row)  # type: ignore[call-overload]
            missing = [name for name in self.columns if name not in by_name]
            if missing:
                raise ValueError(f"The row has no {missing[0]!r}. It needs {list(self.columns)}.")
            row = [by_name[name] for name in self.columns]
        values = np.ravel(np.asarray(row, object))
        if len(values) != len(self.columns):
            raise ValueError(
                f"Give one row, with a value for each of {list(self.columns)}; got {row!r:.80}."
            )
        return values


def _number(name: str, value: object) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = np.nan
    if not abs(number) < np.inf:
        raise ValueError(f"{name!r} must be a number; got {value!r}.")
    return number


def _one_hot(name: str, value: object, categories: Sequence[Label]) -> list[float]:
    if value not in categories:
        hint = nearest(value, list(map(str, categories)))
        raise ValueError(
            f"The logs never show {name}={value!r}, so they cannot say what to do. They have "
            f"{list(categories[:20])}.{hint}"
        )
    entries = [0.0] * len(categories)
    entries[categories.index(value)] = 1.0
    return entries
