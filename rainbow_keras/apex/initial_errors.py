"""An actor's estimate of its new transitions' errors, which become their first priorities."""

import math

import numpy as np

from rainbow_keras.apex.rollouts import ROLLOUT_STEPS, Rollout, RolloutWriter
from rainbow_keras.memory.replay import ReplayMemory, Scorer
from rainbow_keras.memory.writers import Writers
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.settings.pace import LONG_RUN

_BATCH_STEPS = 64


class InitialErrors:
    """Stores a rollout just as the learner will, so both get the same transitions in one order."""

    def __init__(self, settings: ActingSettings, nb_envs: int, errors_of: Scorer) -> None:
        nb_pending = LONG_RUN.obeying(settings).multireward_steps + 1
        self._memory = ReplayMemory(ROLLOUT_STEPS + nb_envs * nb_pending)
        self._writer = RolloutWriter(Writers(self._memory, settings).open)
        self._errors_of = errors_of

    def of(self, rollout: Rollout) -> np.ndarray:
        memory = self._memory
        nb_before = memory.nb_added
        self._writer.write(rollout)
        slots = np.arange(nb_before, memory.nb_added) % memory.capacity
        batch_size = math.ceil(_BATCH_STEPS / memory.frames_per_slot)
        return memory.errors_at(slots, self._errors_of, batch_size)
