"""Where frames lie: in one array, or each compressed on its own. Both give back the same bytes."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import zstandard

_BLOCK_BYTES = 2**24  # frames are saved in pieces, so that saving does not double the RAM in use
_LEVEL = 1
_BLOB_OVERHEAD = 49  # Python's header of a bytes object, its padding, and the pointer to it


def pool_size(nb_frames: int) -> int:
    """Leaves room for each episode's last frame, which starts no transition of its own."""
    return nb_frames + nb_frames // 32 + 64


def guess_compressed_bytes(frame: np.ndarray) -> int:
    return len(zstandard.compress(frame.tobytes(), _LEVEL)) + _BLOB_OVERHEAD


def _block_bounds(example: np.ndarray, nb_frames: int) -> Iterator[tuple[int, int]]:
    rows = max(1, _BLOCK_BYTES // example.nbytes)
    return itertools.pairwise([*range(0, nb_frames, rows), nb_frames])


class PlainFrames:
    """Pages that were never written take no RAM."""

    def __init__(self, example: np.ndarray, nb_frames: int) -> None:
        self._example, self.frame_bytes = example, example.nbytes
        self._frames = np.zeros((pool_size(nb_frames), *example.shape), example.dtype)

    def write(self, frame_id: int, frame: np.ndarray) -> None:
        if frame_id >= len(self._frames):
            self._make_room(frame_id + 1)
        self._frames[frame_id] = frame

    def take(self, frame_ids: np.ndarray) -> np.ndarray:
        return self._frames.take(frame_ids, axis=0)

    def get_state(self, nb_frames: int) -> dict[str, Any]:
        bounds = _block_bounds(self._example, nb_frames)
        return {"frames": (self._frames[start:stop].copy() for start, stop in bounds)}

    def set_state(self, state: dict[str, Any]) -> int:
        """Takes the state of either kind of store, and returns the number of frames in it."""
        count, codec = 0, _Codec(self._example)
        for block in state["frames"] if "frames" in state else map(codec.decode, _blobs(state)):
            self._make_room(count + len(block))
            self._frames[count : count + len(block)] = block
            count += len(block)
        return count

    def _make_room(self, nb_frames: int) -> None:
        if nb_frames > len(self._frames):
            # In place, so the old and new arrays never coexist. No view of it outlives a call.
            self._frames.resize((pool_size(nb_frames), *self._example.shape), refcheck=False)


class CompressedFrames:
    def __init__(self, example: np.ndarray) -> None:
        self._example, self._codec = example, _Codec(example)
        self._blobs = [self._codec.encode(np.zeros_like(example))]

    @property
    def frame_bytes(self) -> int:
        """The mean so far, or a guess while there are too few frames to tell."""
        if len(self._blobs) < 1_000:
            return guess_compressed_bytes(self._example)
        return sum(map(len, self._blobs)) // len(self._blobs) + _BLOB_OVERHEAD

    def write(self, frame_id: int, frame: np.ndarray) -> None:
        self._blobs[frame_id : frame_id + 1] = [self._codec.encode(frame)]

    def take(self, frame_ids: np.ndarray) -> np.ndarray:
        # A state and its next state overlap, so each frame is decoded once.
        distinct, places = np.unique(frame_ids.ravel(), return_inverse=True)
        frames = self._codec.decode([self._blobs[index] for index in distinct.tolist()])
        return frames.take(places.reshape(frame_ids.shape), axis=0)

    def get_state(self, nb_frames: int) -> dict[str, Any]:
        blocks = [self._blobs[a:b] for a, b in _block_bounds(self._example, nb_frames)]
        return {
            "frame_sizes": (np.array([len(blob) for blob in b], np.int64) for b in blocks),
            "compressed_frames": (np.frombuffer(b"".join(b), np.uint8) for b in blocks),
        }

    def set_state(self, state: dict[str, Any]) -> int:
        if "frames" in state:
            self._blobs = [self._codec.encode(f) for block in state["frames"] for f in block]
        else:
            self._blobs = [blob for block in _blobs(state) for blob in block]
        return len(self._blobs)


class _Codec:
    """Zstandard, with the first frame as its dictionary: what never moves costs almost nothing."""

    def __init__(self, example: np.ndarray) -> None:
        self._example = example
        known = zstandard.ZstdCompressionDict(example.tobytes(), zstandard.DICT_TYPE_RAWCONTENT)
        self._compress = zstandard.ZstdCompressor(_LEVEL, known).compress
        self._decompress = zstandard.ZstdDecompressor(known).decompress

    def encode(self, frame: np.ndarray) -> bytes:
        # A fresh copy: the compressor shrinks its buffer in place, which leaves holes in the heap.
        return bytes(memoryview(self._compress(frame.tobytes())))

    def decode(self, blobs: list[bytes]) -> np.ndarray:
        joined = b"".join(map(self._decompress, blobs))
        return np.frombuffer(joined, self._example.dtype).reshape(len(blobs), *self._example.shape)


def _blobs(state: dict[str, Any]) -> Iterator[list[bytes]]:
    for sizes, joined in zip(state["frame_sizes"], state["compressed_frames"], strict=True):
        bounds = itertools.pairwise([0, *np.cumsum(sizes).tolist()])
        yield [joined[start:stop].tobytes() for start, stop in bounds]
