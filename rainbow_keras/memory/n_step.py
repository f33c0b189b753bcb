"""Multi-step returns: each step of an episode becomes a transition that spans the next n."""

from collections import deque

import numpy as np

from rainbow_keras.memory.frames import BLANK
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.transition import STATES, Transition, fields_besides_states, joined
from rainbow_keras.type_aliases import Frame, State


class NStepWriter:
    """Writes one episode to a memory, so no window or return can cross into another episode.

    Args:
        memory: where the transitions go.
        window_length: the number of frames in a state.
        nb_steps: the n of n-step returns.
        first_frame: the episode's first observation.
    """

    def __init__(
        self, memory: ReplayMemory, window_length: int, nb_steps: int, first_frame: Frame
    ) -> None:
        self._memory = memory
        self._nb_steps = nb_steps
        nb_frames = window_length + min(nb_steps, window_length)  # in a state and its next state
        self._pool = memory.open(first_frame, window_length, all_frames=nb_frames).pool
        first_id = self._pool.put(first_frame)
        self._window = (BLANK,) * (window_length - 1) + (first_id,)  # the latest state's frame ids
        self._held_ids = deque([first_id])  # of the frames that the pending steps may need
        self._pending: deque[Transition] = deque()  # steps that wait for the rewards after them

    def append(self, step: Transition) -> None:
        """Takes the next step, whose `next_state` is the one new frame."""
        frame_id = self._pool.put(step.next_state)
        self._held_ids.append(frame_id)
        state = self._window
        self._window = (*state[1:], frame_id)
        other_fields = step[len(STATES) :]
        self._pending.append(Transition(state, self._window, *other_fields))
        if step.discount:
            self._write_until(self._nb_steps - 1)
        else:
            # No later reward counts, although the episode may go on, as after a lost life.
            self._write_until(0)
        if len(self._held_ids) > len(self._window) + self._nb_steps:
            self._pool.release([self._held_ids.popleft()])

    def cut(self) -> None:
        """Ends the pending returns here, because the next action is not the greedy policy's."""
        self._write_until(0)

    def close(self) -> None:
        """Writes the last steps, which bootstrap from the last frame over fewer rewards."""
        self._write_until(0)
        self._pool.release(self._held_ids)
        self._held_ids.clear()

    def get_state(self) -> State:
        """The steps that are not in the memory yet, with the window before them."""
        window = self._pending[0].state if self._pending else self._window
        frame_ids = [*window, *(step.next_state[-1] for step in self._pending)]
        return {
            "frames": self._pool.store.take(np.array(frame_ids)),
            "steps": list(map(fields_besides_states, self._pending)),
        }

    def set_state(self, state: State) -> None:
        """For a new writer, which then goes on where the other one stood."""
        length = len(self._window)
        self._pool.release(self._held_ids)
        self._held_ids = deque(map(self._pool.put, state["frames"][:length]))
        self._window = tuple(self._held_ids)
        for frame, fields in zip(state["frames"][length:], state["steps"], strict=True):
            self.append(Transition(None, frame, **fields))

    def _write_until(self, nb_pending: int) -> None:
        """Writes the oldest pending steps, each joined with the later ones, till so many remain."""
        while len(self._pending) > nb_pending:
            self._memory.store(joined(self._pending, self._nb_steps))
            self._pending.popleft()
