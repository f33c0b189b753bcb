"""Where frames lie: in one array, or each compressed on its own. Both give back the same bytes."""

import itertools
from collections.abc import Iterator

import numpy as np
import zstandard

from rainbow_keras.type_aliases import Frame, State

_BLOCK_BYTES = 2**24  # frames are saved in blocks, so that saving does not double the RAM in use
_COMPRESSION_LEVEL = 1  # Zstandard's quickest usual level
_BLOB_OVERHEAD = 49  # Python's header of a bytes object, its padding, and the pointer to it
_MIN_FRAMES_FOR_MEAN = 1_000


def pool_size(nb_frames: int) -> int:
    """Adds room for each episode's last frame, which starts no transition of its own."""
    return nb_frames + nb_frames // 32 + 64


def guess_compressed_bytes(frame: Frame) -> int:
    """The RAM that frames like this one will take each, once they are compressed."""
    return len(zstandard.compress(frame.tobytes(), _COMPRESSION_LEVEL)) + _BLOB_OVERHEAD


class PlainFrames:
    """One array of frames. The system gives it RAM only as its rows are written."""

    def __init__(self, example: Frame, nb_frames: int) -> None:
        self.frame_bytes = example.nbytes
        self._example = example
        self._frames = np.zeros((pool_size(nb_frames), *example.shape), example.dtype)

    def write(self, frame_id: int, frame: Frame) -> None:
        if frame_id >= len(self._frames):
            self._make_room(frame_id + 1)
        self._frames[frame_id] = frame

    def take(self, frame_ids: np.ndarray) -> np.ndarray:
        """The frames, shaped (*frame_ids.shape, *frame)."""
        return self._frames.take(frame_ids, axis=0)

    def get_state(self, nb_frames: int) -> State:
        bounds = _block_bounds(self._example, nb_frames)
        return {"frames": (self._frames[start:stop].copy() for start, stop in bounds)}

    def set_state(self, state: State) -> int:
        """Takes the state of either kind of store, and returns the number of frames in it."""
        if "frames" in state:
            blocks = state["frames"]
        else:
            blocks = map(_Compressor(self._example).decompress, _saved_blobs(state))
        nb_frames = 0
        for block in blocks:
            self._make_room(nb_frames + len(block))
            self._frames[nb_frames : nb_frames + len(block)] = block
            nb_frames += len(block)
        return nb_frames

    def _make_room(self, nb_frames: int) -> None:
        if nb_frames > len(self._frames):
            # Resizing in place avoids holding the old and the new array at once. Skipping NumPy's
            # check is safe, because this class hands out only copies of its rows.
            self._frames.resize((pool_size(nb_frames), *self._example.shape), refcheck=False)


class CompressedFrames:
    """A list of blobs, each the compressed bytes of one frame."""

    def __init__(self, example: Frame) -> None:
        self._example = example
        self._compressor = _Compressor(example)
        self._blobs = [self._compressor.compress(np.zeros_like(example))]  # the blank frame

    @property
    def frame_bytes(self) -> int:
        """The mean so far, or a guess while there are too few frames to tell."""
        if len(self._blobs) < _MIN_FRAMES_FOR_MEAN:
            return guess_compressed_bytes(self._example)
        return sum(map(len, self._blobs)) // len(self._blobs) + _BLOB_OVERHEAD

    def write(self, frame_id: int, frame: Frame) -> None:
        blob = self._compressor.compress(frame)
        if frame_id < len(self._blobs):
            self._blobs[frame_id] = blob
        else:
            self._blobs.append(blob)

    def take(self, frame_ids: np.ndarray) -> np.ndarray:
        """The frames, shaped (*frame_ids.shape, *frame)."""
        # A state and its next state share frames, so each distinct one is decompressed only once.
        distinct_ids, positions = np.unique(frame_ids.ravel(), return_inverse=True)
        frames = self._compressor.decompress([self._blobs[i] for i in distinct_ids.tolist()])
        return frames.take(positions.reshape(frame_ids.shape), axis=0)

    def get_state(self, nb_frames: int) -> State:
        bounds = _block_bounds(self._example, nb_frames)
        blocks = [self._blobs[start:stop] for start, stop in bounds]
        return {
            "frame_sizes": (np.array(list(map(len, block)), np.int64) for block in blocks),
            "compressed_frames": (np.frombuffer(b"".join(block), np.uint8) for block in blocks),
        }

    def set_state(self, state: State) -> int:
        """Takes the state of either kind of store, and returns the number of frames in it."""
        if "frames" in state:
            frames = itertools.chain.from_iterable(state["frames"])
            self._blobs = [self._compressor.compress(frame) for frame in frames]
        else:
            self._blobs = list(itertools.chain.from_iterable(_saved_blobs(state)))
        return len(self._blobs)


class _Compressor:
    """Zstandard, with the first frame as its dictionary: what never moves costs almost nothing."""

    def __init__(self, example: Frame) -> None:
        self._example = example
        dictionary = zstandard.ZstdCompressionDict(
            example.tobytes(), zstandard.DICT_TYPE_RAWCONTENT
        )
        self._compress = zstandard.ZstdCompressor(_COMPRESSION_LEVEL, dictionary).compress
        self._decompress = zstandard.ZstdDecompressor(dictionary).decompress

    def compress(self, frame: Frame) -> bytes:
        # Zstandard returns a large buffer that it has shrunk in place. Keeping many of those would
        # fragment the heap, so this copies the bytes into a buffer of their own size.
        return bytes(memoryview(self._compress(frame.tobytes())))

    def decompress(self, blobs: list[bytes]) -> np.ndarray:
        joined = b"".join(map(self._decompress, blobs))
        return np.frombuffer(joined, self._example.dtype).reshape(len(blobs), *self._example.shape)


def _block_bounds(example: Frame, nb_frames: int) -> Iterator[tuple[int, int]]:
    """The start and the stop of each block of frames in a checkpoint."""
    frames_per_block = max(1, _BLOCK_BYTES // example.nbytes)
    return itertools.pairwise([*range(0, nb_frames, frames_per_block), nb_frames])


def _saved_blobs(state: State) -> Iterator[list[bytes]]:
    """Cuts each block that `CompressedFrames` saved back into its frames' blobs."""
    for sizes, joined in zip(state["frame_sizes"], state["compressed_frames"], strict=True):
        bounds = itertools.pairwise([0, *np.cumsum(sizes).tolist()])
        yield [joined[start:stop].tobytes() for start, stop in bounds]
