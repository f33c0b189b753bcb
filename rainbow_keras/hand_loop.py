"""keras-rl's `forward` and `backward`, for loops written by hand."""

import math
from typing import Any

from rainbow_keras.actor import Actor, Mask


class HandLoop:
    """Drives one lane of an actor. A reward waits here until `forward` brings its observation."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self._running = False
        self._reward: float | None = None
        self._after_terminal = False

    def forward(self, observation: Any, mask: Mask, learning: bool) -> int:
        if self._running and (self._reward is not None or not learning):
            self.actor.observe(0, self._reward or 0.0, observation, mask, terminal=False)
        else:
            self.actor.end(0)
            self.actor.begin(0, observation, mask)
        self._running, self._reward = True, None
        (action,) = self.actor.act([0])
        self.actor.catch_up()
        return action

    def backward(self, reward: float, terminal: bool) -> list[float]:
        if not self._running or self._reward is not None:
            raise RuntimeError("Call forward(observation) before each backward(reward, terminal).")
        if not math.isfinite(reward):
            raise ValueError(f"The reward at step {self.actor.step + 1:,} is {reward}.")
        # keras-rl loops show the last observation with one more forward and backward(0, False).
        if self._after_terminal and reward == 0 and not terminal:
            self.reset()
            return self.actor.no_metrics()
        if terminal:
            self.actor.observe(0, reward, None, None, terminal=True)
            self.reset()
        else:
            self._reward = reward
        self._after_terminal = terminal
        return self.actor.count_step()

    def reset(self) -> None:
        if self._running:
            self.actor.end(0)
        self._running, self._reward, self._after_terminal = False, None, False
