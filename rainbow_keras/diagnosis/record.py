"""What a run stored, noted on its way into the memory, for the diagnosis at its end."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

from rainbow_keras.episodes import Step, Writer

BLOCK_STEPS = 100  # rewards are also summed over blocks of steps, for a task that never ends

# The first steps are kept up to these limits, and the last ones again.
_KEPT_STEPS = 8_000
_KEPT_BYTES = 16_000_000
_SEGMENT_STEPS = 500
# With many envs, only some of the episodes under way are kept: fewer if their frames are large.
_SMALL_FRAME_BYTES = 256
_AT_ONCE_IF_SMALL = 32
_AT_ONCE_IF_LARGE = 4


@dataclass
class Segment:
    """An episode, or a part of a long one. So the last steps are kept even if it never ends."""

    first: Step  # the reset, or the last step of the segment before
    first_time: int = 0  # the episode's steps before this segment
    steps: list[Step] = field(default_factory=list)
    ended_at: int = 0  # the run's stored steps, when the segment ended


class Record:
    """The first and the last steps of a run, and a few totals over all of it."""

    def __init__(self) -> None:
        self.nb_steps = 0
        self.lowest_reward = math.inf
        self.highest_reward = -math.inf
        self.block_rewards: list[float] = []
        self.endings: Counter[tuple[int, bool]] = Counter()  # by length, and whether it terminated
        self.early: list[Segment] = []
        self.late: deque[Segment] = deque()
        self._block_reward = 0.0
        self._nb_early_steps = 0
        self._nb_late_steps = 0
        self._nb_being_kept = 0
        self._most_steps = 0

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.lowest_reward, self.highest_reward

    def wrap(self, writer: Writer, first: Step) -> "RecordingWriter":
        """A writer for a new episode, which tells this record of its steps."""
        frame_bytes = first.observation.nbytes
        self._most_steps = min(_KEPT_STEPS, _KEPT_BYTES // frame_bytes)
        at_once = _AT_ONCE_IF_SMALL if frame_bytes <= _SMALL_FRAME_BYTES else _AT_ONCE_IF_LARGE
        segment_steps = 0
        if self._most_steps and self._nb_being_kept < at_once:
            segment_steps = min(_SEGMENT_STEPS, self._most_steps)
            self._nb_being_kept += 1
        return RecordingWriter(self, writer, first, segment_steps)

    def add_reward(self, reward: float) -> None:
        if reward < self.lowest_reward:
            self.lowest_reward = reward
        if reward > self.highest_reward:
            self.highest_reward = reward
        self.nb_steps += 1
        self._block_reward += reward
        if self.nb_steps % BLOCK_STEPS == 0:
            self.block_rewards.append(self._block_reward)
            self._block_reward = 0.0

    def add_segment(self, segment: Segment) -> None:
        if not segment.steps:
            return
        segment.ended_at = self.nb_steps
        if self._nb_early_steps < self._most_steps:
            self.early.append(segment)
            self._nb_early_steps += len(segment.steps)
            return
        self.late.append(segment)
        self._nb_late_steps += len(segment.steps)
        while self._nb_late_steps > self._most_steps:
            self._nb_late_steps -= len(self.late.popleft().steps)

    def add_ending(self, length: int, terminated: bool, was_kept: bool) -> None:
        self.endings[length, terminated] += 1
        if was_kept:
            self._nb_being_kept -= 1


class RecordingWriter:
    """Passes everything on to another writer. With `segment_steps` of 0, it keeps no steps."""

    def __init__(self, record: Record, writer: Writer, first: Step, segment_steps: int) -> None:
        self._record = record
        self._writer = writer
        self._segment_steps = segment_steps
        self._segment = Segment(first._replace(info={}))
        self._length = 0
        self._terminated = False

    def append(self, step: Step) -> None:
        self._writer.append(step)
        self._record.add_reward(step.reward)
        self._length += 1
        self._terminated = not step.discount
        if not self._segment_steps:
            return
        if step.info:  # it may be large, and no check reads it
            step = step._replace(info={})
        self._segment.steps.append(step)
        if len(self._segment.steps) == self._segment_steps:
            self._record.add_segment(self._segment)
            self._segment = Segment(step, first_time=self._length)

    def cut(self) -> None:
        self._writer.cut()

    def close(self) -> None:
        self._writer.close()
        self._record.add_segment(self._segment)
        self._record.add_ending(self._length, self._terminated, self._segment_steps > 0)
