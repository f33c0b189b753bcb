"""Multi-step returns: turning one env's steps into transitions, one per step."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from rainbow_keras.memory.frames import BLANK
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.storage import Window


@dataclass(slots=True)
class _Pending:
    """A step that is still collecting the rewards after it."""

    state: Window
    action: int
    reward: float = 0.0
    discount: float = 1.0


class EpisodeWriter:
    """Writes one episode to a memory, so nothing can cross into another episode or env."""

    def __init__(
        self,
        memory: ReplayMemory,
        first_frame: np.ndarray,
        window_length: int,
        nb_rewards: int,
        gamma: float,
    ) -> None:
        self._memory = memory
        self._pool = memory.open(first_frame, window_length).pool
        self._nb_rewards = nb_rewards
        self._gamma = gamma
        self._pending: deque[_Pending] = deque()
        self._held = deque([self._pool.put(first_frame)])  # frames that pending steps may need
        self._window: Window = (BLANK,) * (window_length - 1) + (self._held[0],)
        self._mask: np.ndarray | None = None

    def append(
        self,
        action: int,
        reward: float,
        next_frame: np.ndarray,
        terminal: bool = False,
        next_mask: np.ndarray | None = None,
    ) -> None:
        """`terminal` ends the bootstrap. The episode may still go on, as after a lost life."""
        self._held.append(self._pool.put(next_frame))
        self._pending.append(_Pending(self._window, action))
        self._window = (*self._window[1:], self._held[-1])
        self._mask = next_mask
        for step in self._pending:
            step.reward += step.discount * reward
            step.discount *= 0.0 if terminal else self._gamma
        self._write_until(0 if terminal else self._nb_rewards - 1)
        if len(self._held) > len(self._window) + self._nb_rewards:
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
            step = self._pending.popleft()
            windows = (step.state, self._window)
            self._memory.store(windows, step.action, step.reward, step.discount, self._mask)
