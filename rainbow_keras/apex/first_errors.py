"""An actor's estimate of its new transitions' errors, which become their first priorities."""

import numpy as np

from rainbow_keras.apex.rollouts import PARCEL_STEPS, Inbox, Parcel
from rainbow_keras.memory.replay import ReplayMemory, Scorer
from rainbow_keras.memory.writers import writers_for
from rainbow_keras.settings.groups import ActingSettings

_BATCH_SIZE = 64  # steps


class FirstErrors:
    """Unpacks a parcel just as the learner will, so both get the same transitions in one order."""

    def __init__(self, settings: ActingSettings, nb_envs: int, errors_of: Scorer) -> None:
        n = settings.multireward_steps
        self._memory = ReplayMemory(PARCEL_STEPS + nb_envs * (n + 1))
        self._inbox = Inbox(writers_for(self._memory, settings))
        self._errors_of = errors_of

    def of(self, parcel: Parcel) -> np.ndarray:
        memory = self._memory
        before = memory.nb_added
        self._inbox.unpack(parcel)
        slots = np.arange(before, memory.nb_added) % memory.capacity
        return memory.errors_at(slots, self._errors_of, -(-_BATCH_SIZE // memory.frames_per_slot))
