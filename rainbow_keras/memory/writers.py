"""Which writer takes an agent's episodes into its memory."""

import functools
from collections.abc import Callable

import numpy as np

from rainbow_keras.memory.n_step import NStepWriter
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sequences import SequenceWriter
from rainbow_keras.settings.groups import ActingSettings


def writers_for(
    memory: ReplayMemory, settings: ActingSettings
) -> Callable[[np.ndarray], NStepWriter | SequenceWriter]:
    """A function from an episode's first frame to its writer."""
    if not settings.enable_recurrence:
        spans = settings.window_length, settings.multireward_steps
        return functools.partial(NStepWriter, memory, *spans)
    memory.frames_per_slot = settings.burn_in_steps + settings.sequence_length
    return functools.partial(
        SequenceWriter, memory, settings.sequence_length, settings.burn_in_steps
    )
