"""Transitions by slot. Storage knows nothing of priorities."""

from typing import Any

import numpy as np

from rainbow_keras.memory.frames import FramePool

Window = tuple[int, ...]  # frame ids, oldest first


def row_dtype(window_length: int) -> np.dtype:
    return np.dtype(
        [
            ("serial", np.int64),  # counts from 1; tells a slot's occupants apart
            ("windows", np.int32, (2, window_length)),  # the state, then the next state
            ("action", np.int32),
            ("reward", np.float32),
            ("discount", np.float32),
        ]
    )


class Storage:
    """A table of transitions whose windows point into a pool of frames."""

    def __init__(
        self, capacity: int, frame: np.ndarray, window_length: int, compress: bool
    ) -> None:
        self.window_length, self.is_compressed = window_length, compress
        self.pool = FramePool(frame, capacity, compress)
        self.rows = np.zeros(capacity, row_dtype(window_length))
        self.serials = self.rows["serial"]
        self._frame_ids = self.rows["windows"]
        self.forbidden: np.ndarray | None = None  # actions masked out in each next state
        self.nb_added = 0

    def __len__(self) -> int:
        return min(self.nb_added, len(self.rows))

    def write(
        self,
        slot: int,
        windows: tuple[Window, Window],
        action: int,
        reward: float,
        discount: float,
        next_mask: np.ndarray | None,
    ) -> None:
        self.pool.retain(windows[0] + windows[1])
        if slot < self.nb_added:
            self.pool.release(self._frame_ids[slot].ravel().tolist())
        self.nb_added += 1
        self.rows[slot] = (self.nb_added, windows, action, reward, discount)
        if next_mask is not None and self.forbidden is None:
            self.forbidden = np.zeros((len(self.rows), len(next_mask)), bool)
        if self.forbidden is not None:
            self.forbidden[slot] = False if next_mask is None else ~next_mask

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """States and next states, shaped (2, len(rows), window_length, *frame)."""
        return self.pool.store.take(rows["windows"].swapaxes(0, 1))

    def get_state(self) -> dict[str, Any]:
        size = len(self)
        return {
            "nb_added": self.nb_added,
            "window_length": self.window_length,
            "rows": self.rows[:size],
            "forbidden": None if self.forbidden is None else self.forbidden[:size],
            **self.pool.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        rows, forbidden = state["rows"], state["forbidden"]
        self.nb_added = state["nb_added"]
        self.rows[: len(rows)] = rows
        if forbidden is not None:
            self.forbidden = np.zeros((len(self.rows), forbidden.shape[1]), bool)
            self.forbidden[: len(rows)] = forbidden
        self.pool.set_state(state, rows["windows"])
