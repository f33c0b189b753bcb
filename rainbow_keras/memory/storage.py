"""Transitions by slot. Storage knows nothing of priorities."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from rainbow_keras.memory.frames import FramePool
from rainbow_keras.transition import DTYPES, STATES, Transition
from rainbow_keras.type_aliases import Frame, State

_MIN_FRAMES_TO_TELL = 256


class Storage:
    """A table with a row for each slot, and a column for each field of `Transition`.

    A field gets its column when it first has a value, so an unused one takes no RAM. The columns
    of the states hold the ids of frames in `pool`.

    Args:
        capacity: the number of slots.
        frame: an example, which shows the shape and the dtype of all frames.
        window_length: the number of frames in a state.
        compress: whether to compress the frames.
        before_widening: is told the bytes of a row before the table gets further columns. It may
            refuse them by raising an error.
    """

    def __init__(
        self,
        capacity: int,
        frame: Frame,
        window_length: int,
        compress: bool,
        before_widening: Callable[[int], None] = lambda row_bytes: None,
    ) -> None:
        self.window_length = window_length
        self.pool = FramePool(frame, capacity, compress)
        self.nb_added = 0
        # The n-th transition ever added has the serial n. It shows whether a slot was overwritten.
        self.serials = np.zeros(capacity, np.int64)
        self._column_shapes: dict[str, tuple[int, ...]] = {}
        self._rows = np.zeros(capacity, dtype=[])
        self._before_widening = before_widening
        self._add_columns(dict.fromkeys(STATES, (window_length,)))

    def frames_per_transition(self) -> float | None:
        """The mean over the stored transitions, or None while there are too few to tell."""
        nb_stored = min(self.nb_added, len(self.serials))
        # Each other reference is a writer's, to a frame that it holds for transitions to come.
        nb_held = self.pool.nb_references - nb_stored * len(STATES) * self.window_length
        nb_frames = len(self.pool) - nb_held
        if nb_frames < _MIN_FRAMES_TO_TELL and nb_stored < len(self.serials):
            return None
        return max(1.0, nb_frames / nb_stored)

    def write(self, slot: int, transition: Transition) -> None:
        """Puts a transition, whose states are frame ids, in place of what the slot held."""
        for index in self._fields_without_column:
            if transition[index] is not None:
                self._add_columns_for(transition)
                break
        self.pool.retain(transition.state + transition.next_state)
        if slot < self.nb_added:
            evicted = self._rows[slot]
            self.pool.release(evicted["state"].tolist() + evicted["next_state"].tolist())
        self.nb_added += 1
        self.serials[slot] = self.nb_added
        values = self._values_for_columns(transition)
        self._rows[slot] = tuple([0 if value is None else value for value in values])

    def read(self, slots: np.ndarray) -> tuple[np.ndarray, Transition]:
        """All the frames as (2, len(slots), window_length, *frame), and the transitions."""
        rows = self._rows.take(slots)
        fields = {name: rows[name] for name in self._column_shapes}
        windows = self.pool.store.take(np.array((fields["state"], fields["next_state"])))
        fields["state"] = windows[0]
        fields["next_state"] = windows[1]
        return windows, Transition(**fields)

    def get_state(self) -> State:
        rows = {"serial": self.serials[: self.nb_added]}
        for name in self._column_shapes:
            rows[name] = self._rows[name][: self.nb_added]
        return {
            "nb_added": self.nb_added,
            "window_length": self.window_length,
            "rows": rows,
            **self.pool.get_state(),
        }

    def set_state(self, state: State) -> None:
        rows = state["rows"]
        self._add_columns({name: rows[name].shape[1:] for name in DTYPES if name in rows})
        for name, saved in rows.items():
            column = self.serials if name == "serial" else self._rows[name]
            column[: len(saved)] = saved
        self.nb_added = state["nb_added"]
        self.pool.set_state(state, ids_in_use=np.array([rows[name] for name in STATES]))

    def _add_columns_for(self, transition: Transition) -> None:
        """Adds a column for each field that has its first value in this transition."""
        new_shapes = {
            Transition._fields[index]: np.shape(transition[index])
            for index in self._fields_without_column
            if transition[index] is not None
        }
        self._add_columns(new_shapes)

    def _add_columns(self, shapes: dict[str, tuple[int, ...]]) -> None:
        """Moves the rows into a wider table, in which the new columns are zero."""
        old_rows = self._rows[: self.nb_added]
        old_names = list(self._column_shapes)
        all_shapes = self._column_shapes | shapes
        row_dtype = np.dtype([(name, DTYPES[name], shape) for name, shape in all_shapes.items()])
        if old_names:
            self._before_widening(row_dtype.itemsize)
        self._column_shapes = all_shapes
        self._rows = np.zeros(len(self.serials), row_dtype)
        for name in old_names:
            self._rows[name][: len(old_rows)] = old_rows[name]

        # `write` runs at every step, so these are worked out here.
        self._fields_without_column = [
            index for index, name in enumerate(DTYPES) if name not in self._column_shapes
        ]
        self._values_for_columns = attrgetter(*self._column_shapes)
