"""Each frame stored once, for as long as a window refers to it."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np

BLANK = 0  # the all-zero frame that pads windows at an episode's start
_BLOCK_BYTES = 2**24


def pool_size(nb_frames: int) -> int:
    """Leaves room for each episode's last frame, which starts no transition of its own."""
    return nb_frames + nb_frames // 32 + 64


class FramePool:
    """A reference-counted array of frames. Pages that were never written take no RAM."""

    def __init__(self, example: np.ndarray, nb_frames: int) -> None:
        self.frames = np.zeros((pool_size(nb_frames), *example.shape), example.dtype)
        self._references = array("i", [1])  # BLANK is never freed
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self._references) - len(self._free) - 1

    def put(self, frame: np.ndarray) -> int:
        """Stores a frame and returns its id, with one reference that the caller must release."""
        if frame.shape != self.frames.shape[1:] or frame.dtype != self.frames.dtype:
            raise ValueError(
                f"This memory holds {self.frames.dtype} frames of shape {self.frames.shape[1:]}; "
                f"got {frame.dtype} of shape {frame.shape}. Use a new memory for other data."
            )
        if self._free:
            frame_id = self._free.pop()
        else:
            frame_id = len(self._references)
            self._make_room(frame_id + 1)
            self._references.append(0)
        self.frames[frame_id] = frame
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

    def blocks(self) -> Iterator[np.ndarray]:
        """The frames in small pieces, so that saving them does not double the RAM in use."""
        used = len(self._references)
        rows = max(1, _BLOCK_BYTES // self.frames[:1].nbytes)
        for start in range(0, used, rows):
            yield self.frames[start : min(start + rows, used)].copy()

    def restore(self, blocks: Iterable[np.ndarray], ids_in_use: np.ndarray) -> None:
        used = 0
        for block in blocks:
            self._make_room(used + len(block))
            self.frames[used : used + len(block)] = block
            used += len(block)
        references = np.bincount(ids_in_use.ravel(), minlength=used)
        references[BLANK] += 1
        self._references = array("i", references.astype(np.intc).tobytes())
        self._free = np.flatnonzero(references == 0).tolist()

    def _make_room(self, nb_frames: int) -> None:
        if nb_frames > len(self.frames):
            # In place, so the old and new arrays never coexist. No view of it outlives a call.
            self.frames.resize((pool_size(nb_frames), *self.frames.shape[1:]), refcheck=False)
