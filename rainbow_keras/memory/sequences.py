"""R2D2's replay (Kapturowski et al., 2019): a slot holds a stretch of one episode."""

import numpy as np

from rainbow_keras.memory.frames import BLANK
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.transition import Transition, stacked


class SequenceWriter:
    """Writes one episode, as transitions in which every field has a row for each step.

    A sequence repeats the last `burn_in` steps of the one before, only to warm up its stored
    state. An episode's first needs none, so it learns from all its steps.
    """

    def __init__(
        self, memory: ReplayMemory, length: int, burn_in: int, first_frame: np.ndarray
    ) -> None:
        self._memory, self._burn_in, self._size = memory, burn_in, burn_in + length
        self._pool = memory.open(first_frame, self._size).pool
        self._frames = [self._pool.put(first_frame)]
        self._steps: list[Transition] = []
        self._nb_written = 0  # of those steps, by an earlier sequence
        self._joins = True

    def append(self, step: Transition) -> None:
        self._frames.append(self._pool.put(step.next_state))
        self._steps.append(step._replace(next_state=None, return_mask=self._joins))
        self._joins = True
        if len(self._steps) == self._size:
            self._write()
            nb_done = self._size - self._burn_in
            self._pool.release(self._frames[:nb_done])
            del self._frames[:nb_done], self._steps[:nb_done]
            self._nb_written = self._burn_in

    def cut(self) -> None:
        self._joins = False

    def close(self) -> None:
        if len(self._steps) > self._nb_written:
            self._write()
        self._pool.release(self._frames)
        self._frames, self._steps = [], []

    def _write(self) -> None:
        nb_padding = self._size - len(self._steps)
        steps = [step._replace(recurrent_state=None) for step in self._steps]
        rows = stacked(steps + [Transition(None, None, None, None, None)] * nb_padding)
        places, blanks = np.arange(self._size), [BLANK] * nb_padding
        sequence = rows._replace(
            state=self._frames[:-1] + blanks,
            next_state=self._frames[1:] + blanks,
            recurrent_state=self._steps[0].recurrent_state,
            loss_mask=(self._nb_written <= places) & (places < len(steps)),
        )
        self._memory.store(sequence)
