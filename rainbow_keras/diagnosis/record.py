"""What one `fit` stored, noted on its way into the memory, for the diagnosis at its end."""

import math
from collections import Counter, deque

from rainbow_keras.episodes import Episode, Step, Writer

# The first episodes are kept up to these limits, and the last ones again.
_KEPT_STEPS = 8_000
_KEPT_BYTES = 16_000_000
# With many envs, only some of the episodes under way are kept: fewer if their frames are large.
_SMALL_FRAME_BYTES = 256
_AT_ONCE_IF_SMALL = 32
_AT_ONCE_IF_LARGE = 4


class Record:
    def __init__(self) -> None:
        self.lowest_reward = math.inf
        self.highest_reward = -math.inf
        self.endings: Counter[tuple[int, bool]] = Counter()  # by length, and whether it terminated
        self.early: list[Episode] = []
        self.late: deque[Episode] = deque()
        self._nb_early_steps = 0
        self._nb_late_steps = 0
        self._nb_being_kept = 0
        self._most_steps = 0

    @property
    def rewards(self) -> tuple[float, float]:
        return self.lowest_reward, self.highest_reward

    def wrap(self, writer: Writer, first: Step) -> "RecordingWriter":
        frame_bytes = first.observation.nbytes
        self._most_steps = min(_KEPT_STEPS, _KEPT_BYTES // frame_bytes)
        at_once = _AT_ONCE_IF_SMALL if frame_bytes <= _SMALL_FRAME_BYTES else _AT_ONCE_IF_LARGE
        nb_kept_steps = self._most_steps if self._nb_being_kept < at_once else 0
        if nb_kept_steps:
            self._nb_being_kept += 1
        return RecordingWriter(self, writer, first, nb_kept_steps)

    def add(self, writer: "RecordingWriter") -> None:
        self.endings[writer.length, writer.terminated] += 1
        if writer.nb_kept_steps:
            self._nb_being_kept -= 1
        episode = writer.episode
        if not episode.steps:
            return
        if self._nb_early_steps < self._most_steps:
            self.early.append(episode)
            self._nb_early_steps += len(episode.steps)
            return
        self.late.append(episode)
        self._nb_late_steps += len(episode.steps)
        while self._nb_late_steps > self._most_steps:
            self._nb_late_steps -= len(self.late.popleft().steps)


class RecordingWriter:
    """Passes everything on to another writer, and keeps the first steps of the episode."""

    def __init__(self, record: Record, writer: Writer, first: Step, nb_kept_steps: int) -> None:
        self.episode = Episode(first._replace(info={}))
        self.nb_kept_steps = nb_kept_steps
        self.length = 0
        self.terminated = False
        self._record = record
        self._writer = writer

    def append(self, step: Step) -> None:
        self._writer.append(step)
        if self.length < self.nb_kept_steps:
            # An info may be large, and no check reads it.
            self.episode.steps.append(step._replace(info={}) if step.info else step)
        self.length += 1
        self.terminated = not step.discount
        record = self._record
        if step.reward < record.lowest_reward:
            record.lowest_reward = step.reward
        if step.reward > record.highest_reward:
            record.highest_reward = step.reward

    def cut(self) -> None:
        self._writer.cut()

    def close(self) -> None:
        self._writer.close()
        self._record.add(self)
