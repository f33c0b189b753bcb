"""Each frame stored once, for as long as a window refers to it."""

from array import array
from collections.abc import Iterable

import numpy as np

from rainbow_keras.memory.frame_stores import CompressedFrames, PlainFrames
from rainbow_keras.type_aliases import Frame, State

BLANK = 0  # the all-zero frame that pads windows at an episode's start


class FramePool:
    """Counts the references to each frame, and reuses the id of a frame that has none left."""

    def __init__(self, example: Frame, nb_frames: int, compress: bool) -> None:
        self._example = example.copy()
        self.store: CompressedFrames | PlainFrames
        if compress:
            self.store = CompressedFrames(self._example)
        else:
            self.store = PlainFrames(self._example, nb_frames)
        # The counts, by frame id. `BLANK` starts with a reference that is never released.
        self._references = array("i", [1])
        self._free_ids: list[int] = []

    def __len__(self) -> int:
        """The number of frames in use, without the blank one."""
        return len(self._references) - len(self._free_ids) - 1

    @property
    def nb_references(self) -> int:
        """The sum of the references to all frames."""
        return sum(self._references) - 1

    def put(self, frame: Frame) -> int:
        """Stores a frame and returns its id, with one reference that the caller must release."""
        if frame.shape != self._example.shape or frame.dtype != self._example.dtype:
            raise ValueError(
                f"This memory holds {self._example.dtype} frames of shape {self._example.shape}; "
                f"got {frame.dtype} of shape {frame.shape}. Use a new memory for other data."
            )
        if self._free_ids:
            frame_id = self._free_ids.pop()
        else:
            frame_id = len(self._references)
            self._references.append(0)
        self.store.write(frame_id, frame)
        self._references[frame_id] = 1
        return frame_id

    def retain(self, frame_ids: Iterable[int]) -> None:
        """Adds a reference to each frame."""
        for frame_id in frame_ids:
            self._references[frame_id] += 1

    def release(self, frame_ids: Iterable[int]) -> None:
        """Takes a reference from each frame, and frees those that have none left."""
        for frame_id in frame_ids:
            self._references[frame_id] -= 1
            if not self._references[frame_id]:
                self._free_ids.append(frame_id)

    def get_state(self) -> State:
        return {"example": self._example} | self.store.get_state(len(self._references))

    def set_state(self, state: State, ids_in_use: np.ndarray) -> None:
        """`ids_in_use` holds a frame's id once for each reference to it."""
        nb_frames = self.store.set_state(state)
        references = np.bincount(ids_in_use.ravel(), minlength=nb_frames)
        references[BLANK] += 1
        self._references = array("i", references.astype(np.intc).tobytes())
        self._free_ids = np.flatnonzero(references == 0).tolist()
