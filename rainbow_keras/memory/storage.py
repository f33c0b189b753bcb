"""Transitions by slot. Storage knows nothing of priorities."""

from typing import Any

import numpy as np

from rainbow_keras.memory.frames import FramePool
from rainbow_keras.transition import DTYPES, STATES, Transition


class Storage:
    """A column for each field of `Transition`. The states point into a pool of frames."""

    def __init__(
        self, capacity: int, frame: np.ndarray, window_length: int, compress: bool
    ) -> None:
        self.window_length, self.is_compressed = window_length, compress
        self.pool = FramePool(frame, capacity, compress)
        self.serials = np.zeros(capacity, np.int64)  # count from 1; tell a slot's occupants apart
        self._columns: dict[str, np.ndarray] = {}  # each made when its field first has a value
        self.nb_added = 0

    def write(self, slot: int, transition: Transition) -> None:
        columns = self._columns
        self.pool.retain(transition.state + transition.next_state)
        if slot < self.nb_added:
            self.pool.release(columns["state"][slot].tolist())
            self.pool.release(columns["next_state"][slot].tolist())
        self.nb_added += 1
        self.serials[slot] = self.nb_added
        for name, value in zip(DTYPES, transition, strict=True):
            if name in columns:
                columns[name][slot] = 0 if value is None else value
            elif value is not None:
                self._add_column(name, np.shape(value))[slot] = value

    def read(self, slots: np.ndarray) -> tuple[np.ndarray, Transition]:
        """All the frames as (2, len(slots), window_length, *frame), and the transitions."""
        rows = {name: column.take(slots, axis=0) for name, column in self._columns.items()}
        windows = self.pool.store.take(np.array([rows[name] for name in STATES]))
        rows["state"], rows["next_state"] = windows
        return windows, Transition(**rows)

    def get_state(self) -> dict[str, Any]:
        columns = {"serial": self.serials, **self._columns}
        return {
            "nb_added": self.nb_added,
            "window_length": self.window_length,
            "rows": {name: column[: self.nb_added] for name, column in columns.items()},
            **self.pool.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        rows, self.nb_added = state["rows"], state["nb_added"]
        for name, saved in rows.items():
            column = self.serials if name == "serial" else self._add_column(name, saved.shape[1:])
            column[: len(saved)] = saved
        self.pool.set_state(state, np.array([rows.get(name, []) for name in STATES], np.int32))

    def _add_column(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        self._columns[name] = np.zeros((len(self.serials), *shape), DTYPES[name])
        return self._columns[name]
