"""What one `fit` saw, noted on its way into the memory, for the diagnosis at its end."""

import math
from collections import Counter, deque

import numpy as np

from rainbow_keras.acting.actor import OpenWriter, Writer
from rainbow_keras.transition import Transition

_KEPT_STEPS, _KEPT_BYTES = 8_000, 16_000_000  # of the first episodes, and as much of the last
_MOST_AT_ONCE, _FEWEST_AT_ONCE = 32, 4  # episodes kept while under way, by the size of a frame


class Record:
    def __init__(self) -> None:
        self.rewards = math.inf, -math.inf  # the lowest and the highest
        self.endings: Counter[tuple[int, bool]] = Counter()  # by length, and whether it terminated
        self.early: list[Episode] = []
        self.late: deque[Episode] = deque()
        self._nb_early = self._nb_late = self._nb_being_kept = 0

    def watch(self, writer: Writer, first_frame: np.ndarray) -> "Episode":
        self._room = min(_KEPT_STEPS, _KEPT_BYTES // first_frame.nbytes)
        at_once = _MOST_AT_ONCE if first_frame.nbytes <= 256 else _FEWEST_AT_ONCE
        is_kept = self._nb_being_kept < at_once
        self._nb_being_kept += is_kept
        return Episode(self, writer, first_frame, self._room * is_kept)

    def add(self, episode: "Episode") -> None:
        self.endings[episode.length, episode.terminated] += 1
        self._nb_being_kept -= episode.room > 0
        if not episode.steps:
            return
        if self._nb_early < self._room:
            self.early.append(episode)
            self._nb_early += len(episode.steps)
            return
        self.late.append(episode)
        self._nb_late += len(episode.steps)
        while self._nb_late > self._room:
            self._nb_late -= len(self.late.popleft().steps)


class Episode:
    """A writer that passes everything on. It keeps as many of its steps as it has room for."""

    def __init__(self, record: Record, writer: Writer, first_frame: np.ndarray, room: int) -> None:
        self._record, self._writer, self.cut = record, writer, writer.cut
        self.first_frame, self.room = first_frame, room
        self.steps: list[Transition] = []
        self.length, self.terminated = 0, False

    def append(self, step: Transition) -> None:
        self._writer.append(step)
        if self.length < self.room:
            self.steps.append(step)
        self.length, self.terminated = self.length + 1, not step.discount
        low, high = self._record.rewards
        if not low <= step.reward <= high:
            self._record.rewards = min(low, step.reward), max(high, step.reward)

    def close(self) -> None:
        self._writer.close()
        self._record.add(self)
        del self._record, self._writer, self.cut


class Witness:
    """Opens writers, which report to `record` while there is one."""

    def __init__(self, open_writer: OpenWriter) -> None:
        self._open_writer = open_writer
        self.record: Record | None = None

    def __call__(self, first_frame: np.ndarray) -> Writer:
        writer = self._open_writer(first_frame)
        return writer if self.record is None else self.record.watch(writer, first_frame)
