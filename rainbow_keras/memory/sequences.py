"""R2D2's replay (Kapturowski et al., 2019): a slot holds a sequence of steps from one episode."""

import numpy as np

from rainbow_keras.memory.frames import BLANK
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.transition import Transition, fields_besides_states, stacked
from rainbow_keras.type_aliases import Frame, State

_PADDING_STEP = Transition(None, None, None, None, None)  # `stacked` turns each None into zeros


class SequenceWriter:
    """Writes one episode as sequences: transitions in which every field has a row for each step.

    A sequence starts with the last `burn_in` steps of the one before, only to warm up its stored
    recurrent state. An episode's first sequence needs no warming up, so all its steps are learned
    from.

    Args:
        memory: where the sequences go.
        length: the number of steps in a sequence after the burn-in.
        burn_in: the number of steps before those.
        first_frame: the episode's first observation.
    """

    def __init__(self, memory: ReplayMemory, length: int, burn_in: int, first_frame: Frame) -> None:
        self._memory = memory
        self._length = length
        self._burn_in = burn_in
        self._total_length = burn_in + length
        storage = memory.open(
            first_frame, self._total_length, new_frames=length, all_frames=self._total_length + 1
        )
        self._pool = storage.pool
        self._steps: list[Transition] = []  # of the sequence that is being filled
        self._frame_ids = [self._pool.put(first_frame)]  # before, between and after those steps
        self._nb_repeated = 0  # how many of those steps the sequence before holds too
        self._next_return_mask = True

    def append(self, step: Transition) -> None:
        """Takes the next step, whose `next_state` is the one new frame."""
        self._frame_ids.append(self._pool.put(step.next_state))
        self._steps.append(step._replace(next_state=None, return_mask=self._next_return_mask))
        self._next_return_mask = True
        if len(self._steps) == self._total_length:
            self._write()
            self._keep_only_burn_in()

    def cut(self) -> None:
        """Ends the earlier steps' returns here, because the next action is not the greedy one."""
        self._next_return_mask = False

    def close(self) -> None:
        """Writes the steps that no sequence holds yet."""
        if len(self._steps) > self._nb_repeated:
            self._write()
        self._pool.release(self._frame_ids)
        self._frame_ids = []
        self._steps = []

    def get_state(self) -> State:
        """The sequence that is being filled."""
        return {
            "frames": self._pool.store.take(np.array(self._frame_ids)),
            "steps": list(map(fields_besides_states, self._steps)),
            "nb_repeated": self._nb_repeated,
            "next_return_mask": self._next_return_mask,
        }

    def set_state(self, state: State) -> None:
        """For a new writer, which then goes on where the other one stood."""
        self._pool.release(self._frame_ids)
        self._frame_ids = list(map(self._pool.put, state["frames"]))
        self._steps = [Transition(None, None, **fields) for fields in state["steps"]]
        self._nb_repeated = state["nb_repeated"]
        self._next_return_mask = state["next_return_mask"]

    def _write(self) -> None:
        """Stores the steps as one sequence, padded to the full length."""
        nb_steps = len(self._steps)
        nb_padding = self._total_length - nb_steps
        # Only the first step's recurrent state is stored. The learner computes the later ones.
        steps = [step._replace(recurrent_state=None) for step in self._steps]
        rows = stacked(steps + [_PADDING_STEP] * nb_padding)
        blank_ids = [BLANK] * nb_padding
        loss_mask = np.zeros(self._total_length, bool)
        loss_mask[self._nb_repeated : nb_steps] = True
        sequence = rows._replace(
            state=self._frame_ids[:-1] + blank_ids,
            next_state=self._frame_ids[1:] + blank_ids,
            recurrent_state=self._steps[0].recurrent_state,
            loss_mask=loss_mask,
        )
        self._memory.store(sequence)

    def _keep_only_burn_in(self) -> None:
        """Starts the next sequence with the last steps of the full one."""
        self._pool.release(self._frame_ids[: self._length])
        del self._frame_ids[: self._length]
        del self._steps[: self._length]
        self._nb_repeated = self._burn_in
