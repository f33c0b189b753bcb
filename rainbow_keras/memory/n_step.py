"""Multi-step returns: each step of an episode becomes a transition that spans the next n."""

from collections import deque

import numpy as np

from rainbow_keras.memory.frames import BLANK
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.transition import STATES, Transition, joined


class NStepWriter:
    """Writes one episode to a memory, so nothing can cross into another episode or env."""

    def __init__(
        self, memory: ReplayMemory, window_length: int, nb_steps: int, first_frame: np.ndarray
    ) -> None:
        self._memory, self._nb_steps = memory, nb_steps
        self._pool = memory.open(first_frame, window_length).pool
        self._pending: deque[Transition] = deque()  # steps that wait for the rewards after them
        self._held = deque([self._pool.put(first_frame)])  # frames that pending steps may need
        self._window = (BLANK,) * (window_length - 1) + (self._held[0],)

    def append(self, step: Transition) -> None:
        """A discount of 0 ends the bootstrap. The episode may go on, as after a lost life."""
        self._held.append(frame_id := self._pool.put(step.next_state))
        state, self._window = self._window, (*self._window[1:], frame_id)
        self._pending.append(Transition(state, self._window, *step[len(STATES) :]))
        self._write_until(self._nb_steps - 1 if step.discount else 0)
        if len(self._held) > len(self._window) + self._nb_steps:
            self._pool.release([self._held.popleft()])

    def cut(self) -> None:
        """Ends the pending returns here: the next action says nothing of the greedy policy."""
        self._write_until(0)

    def close(self) -> None:
        """Writes the last steps, which bootstrap from the last frame over fewer rewards."""
        self._write_until(0)
        self._pool.release(self._held)
        self._held.clear()

    def _write_until(self, nb_pending: int) -> None:
        while len(self._pending) > nb_pending:
            self._memory.store(joined(self._pending, self._nb_steps))
            self._pending.popleft()
