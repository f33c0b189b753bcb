"""The stretch of steps that schedules are fitted to. docs/settings.md has the rules."""

import math
from dataclasses import dataclass

_BY_HAND = 100_000  # steps that a loop written by hand is first taken to last
_QUICK_FALL = 0.2  # of a plan
_NB_RATES = 256  # setting a learning rate takes as long as a small update, so it moves in stairs


@dataclass(slots=True)
class Plan:
    start: int = 0
    end: int = 0
    steps_learned: int = 0  # before the start, and after the warm-up

    def cover(self, step: int, nb_steps: int, nb_steps_warmup: int) -> None:
        """An unfinished plan goes on, and is stretched if need be. A finished one starts again."""
        if step >= self.end:
            self.start = max(step, nb_steps_warmup)
            self.steps_learned = self.start - nb_steps_warmup
        self.end = max(self.end, step + nb_steps)

    def cover_by_hand(self, step: int, nb_steps_warmup: int) -> None:
        if step >= self.end:
            self.cover(step, max(step, _BY_HAND), nb_steps_warmup)

    def start_again(self, step: int) -> None:
        """For a task that has changed, once the schedules are too low to learn it anew."""
        if _QUICK_FALL < self.progress(step) < 1:
            self.start, self.steps_learned = step, self.steps_learned + step - self.start

    def progress(self, step: int) -> float:
        """From 0 at the start to 1 at the end."""
        return 0.0 if step <= self.start else min(1.0, (step - self.start) / self._length)

    def epsilon(self, step: int, first: float, last: float) -> float:
        """A quick fall to ten times the last value, and then a slow one."""
        middle, progress = min(first, 10 * last), self.progress(step)
        if progress >= _QUICK_FALL:
            return last + (middle - last) * max(0.0, (0.7 - progress) / 0.5)
        # A later plan explores in proportion to its share of all the steps.
        share = self._length / (self._length + self.steps_learned)
        return middle + (first - middle) * share * (1 - progress / _QUICK_FALL)

    def cosine(self, step: int, first: float, last: float | None) -> float:
        """The learning rate."""
        stair = math.floor(self.progress(step) * _NB_RATES) / _NB_RATES
        left = (1 + math.cos(math.pi * stair)) / 2
        return first if last is None else last + (first - last) * left

    @property
    def _length(self) -> int:
        return max(1, self.end - self.start)
