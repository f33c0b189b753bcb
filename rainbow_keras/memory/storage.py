"""Transitions by slot. Storage knows nothing of priorities."""

from operator import attrgetter
from typing import Any

import numpy as np

from rainbow_keras.memory.frames import FramePool
from rainbow_keras.transition import DTYPES, STATES, Transition


class Storage:
    """A table with a column for each field of `Transition`. States point into a pool of frames."""

    def __init__(
        self, capacity: int, frame: np.ndarray, window_length: int, compress: bool
    ) -> None:
        self.window_length, self.is_compressed = window_length, compress
        self.pool = FramePool(frame, capacity, compress)
        self.serials = np.zeros(capacity, np.int64)  # count from 1; tell a slot's occupants apart
        self.nb_added = 0
        self._shapes: dict[str, tuple[int, ...]] = {}  # of the fields that have had a value
        self._rows = np.zeros(capacity, [])
        self._add_columns(dict.fromkeys(STATES, (window_length,)))

    def write(self, slot: int, transition: Transition) -> None:
        for place, name in self._absent:
            if transition[place] is not None:
                self._add_columns({name: np.shape(transition[place])})
        self.pool.retain(transition.state + transition.next_state)
        if slot < self.nb_added:
            old = self._rows[slot]
            self.pool.release(old["state"].tolist() + old["next_state"].tolist())
        self.nb_added += 1
        self.serials[slot] = self.nb_added
        self._rows[slot] = tuple([0 if v is None else v for v in self._present(transition)])

    def read(self, slots: np.ndarray) -> tuple[np.ndarray, Transition]:
        """All the frames as (2, len(slots), window_length, *frame), and the transitions."""
        rows = self._rows.take(slots)
        fields = {name: rows[name] for name in self._shapes}
        windows = self.pool.store.take(np.array((fields["state"], fields["next_state"])))
        fields["state"], fields["next_state"] = windows[0], windows[1]
        return windows, Transition(**fields)

    def get_state(self) -> dict[str, Any]:
        columns = {"serial": self.serials} | {name: self._rows[name] for name in self._shapes}
        return {
            "nb_added": self.nb_added,
            "window_length": self.window_length,
            "rows": {name: column[: self.nb_added] for name, column in columns.items()},
            **self.pool.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        rows = state["rows"]
        self._add_columns({name: rows[name].shape[1:] for name in DTYPES if name in rows})
        for name, saved in rows.items():
            (self.serials if name == "serial" else self._rows[name])[: len(saved)] = saved
        self.nb_added = state["nb_added"]
        self.pool.set_state(state, np.array([rows[name] for name in STATES]))

    def _add_columns(self, shapes: dict[str, tuple[int, ...]]) -> None:
        old, names = self._rows[: self.nb_added], list(self._shapes)
        self._shapes |= shapes
        columns = [(name, DTYPES[name], shape) for name, shape in self._shapes.items()]
        self._rows = np.zeros(len(self.serials), columns)
        for name in names:
            self._rows[name][: len(old)] = old[name]
        self._absent = [(i, name) for i, name in enumerate(DTYPES) if name not in self._shapes]
        self._present = attrgetter(*self._shapes)
