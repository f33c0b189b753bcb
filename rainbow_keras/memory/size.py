"""Estimating the RAM that a memory takes when it is full."""

from dataclasses import dataclass

from rainbow_keras.memory.frame_stores import pool_size

_BOOKKEEPING_BYTES = 8 + 8 + 4  # of each slot: its serial, its priority and its count of replays
_REFERENCE_BYTES = 4  # of each frame: the count of references to it


@dataclass
class SlotSize:
    """What one slot of a memory costs, as far as that is known yet.

    Attributes:
        row_bytes: the size of its row in the storage's table, which holds all but its frames.
        index_bytes: its share of the trees over the priorities.
        new_frames: how many of its frames no earlier slot has, in the middle of an episode.
        all_frames: how many different frames it refers to.
        shares_frames: whether it leaves the memory together with its neighbours. Otherwise it may
            end up as the only one to refer to its frames.
    """

    row_bytes: int = 0
    index_bytes: int = 0
    new_frames: int = 1
    all_frames: int = 1
    shares_frames: bool = True

    def bytes_when_full(
        self, capacity: int, frame_bytes: int, frames_seen: float | None = None
    ) -> int:
        """The RAM of `capacity` such slots.

        Args:
            capacity: the number of slots.
            frame_bytes: the size of one stored frame.
            frames_seen: the frames per slot in the memory so far, if enough are stored to tell.
                It differs from `new_frames` where episodes are short.
        """
        nb_frames = self.new_frames if frames_seen is None else frames_seen
        if not self.shares_frames:
            nb_frames = min(self.all_frames, nb_frames * self.all_frames / self.new_frames)
        frames = pool_size(round(capacity * nb_frames)) * (frame_bytes + _REFERENCE_BYTES)
        return frames + capacity * (self.row_bytes + self.index_bytes + _BOOKKEEPING_BYTES)
