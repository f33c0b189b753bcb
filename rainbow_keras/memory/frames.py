"""Each frame stored once, for as long as a window refers to it."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from rainbow_keras.memory.frame_stores import CompressedFrames, PlainFrames

BLANK = 0  # the all-zero frame that pads windows at an episode's start


class FramePool:
    """Counts the references to each frame, and gives the id of a freed one to the next."""

    def __init__(self, example: np.ndarray, nb_frames: int, compress: bool) -> None:
        self._example = example = example.copy()
        self.store = CompressedFrames(example) if compress else PlainFrames(example, nb_frames)
        self._references = array("i", [1])  # BLANK is never freed
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self._references) - len(self._free) - 1

    def put(self, frame: np.ndarray) -> int:
        """Stores a frame and returns its id, with one reference that the caller must release."""
        if frame.shape != self._example.shape or frame.dtype != self._example.dtype:
            raise ValueError(
                f"This memory holds {self._example.dtype} frames of shape {self._example.shape}; "
                f"got {frame.dtype} of shape {frame.shape}. Use a new memory for other data."
            )
        if self._free:
            frame_id = self._free.pop()
        else:
            frame_id = len(self._references)
            self._references.append(0)
        self.store.write(frame_id, frame)
        self._references[frame_id] = 1
        return frame_id

    def retain(self, frame_ids: Iterable[int]) -> None:
        for frame_id in frame_ids:
            self._references[frame_id] += 1

    def release(self, frame_ids: Iterable[int]) -> None:
        for frame_id in frame_ids:
            self._references[frame_id] -= 1
            if not self._references[frame_id]:
                self._free.append(frame_id)

    def get_state(self) -> dict[str, Any]:
        return {"example": self._example} | self.store.get_state(len(self._references))

    def set_state(self, state: dict[str, Any], ids_in_use: np.ndarray) -> None:
        used = self.store.set_state(state)
        references = np.bincount(ids_in_use.ravel(), minlength=used)
        references[BLANK] += 1
        self._references = array("i", references.astype(np.intc).tobytes())
        self._free = np.flatnonzero(references == 0).tolist()
