"""keras-rl's `forward` and `backward`: `Trainer.train_step`, for a loop written by hand."""

from typing import Any

from rainbow_keras.acting.actor import Mask, read_reward
from rainbow_keras.training.trainer import Trainer


class HandLoop:
    """A reward waits here until `forward` brings its observation.

    After a terminal, keras-rl's loops make a dummy call: one more `forward` and `backward(0,
    False)`. A real first step can look the same, so the call after it decides (docs/agent.md).
    """

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._start = b""  # the frame that began the latest real episode
        self._doubted = b""  # the frame that began this one, which may be a dummy call's
        self._zero_is_real = self._is_first = False
        self._running = self._after_terminal = self._in_doubt = False
        self._reward: float | None = None

    def forward(self, observation: Any, mask: Mask) -> int:
        trainer, actor = self._trainer, self._trainer.actor
        trainer.plan.cover_by_hand(trainer.step, trainer.config.nb_steps_warmup)
        if self._in_doubt:
            starts_anew = self._frame(observation) == self._start != self._doubted
            if starts_anew or not self._zero_is_real:
                self.reset()
            else:
                trainer.count_step()
        if self._reward is not None:
            actor.observe(0, self._reward, observation, mask, terminal=False)
        else:
            trainer.end_episode(0)
            trainer.begin_episode(0, observation, mask)
            self._doubted = self._frame(observation)
        self._is_first = self._reward is None
        self._running, self._in_doubt, self._reward = True, False, None
        (action,) = actor.act([0])
        trainer.learn_when_due()
        return action

    def backward(self, reward: Any, terminal: bool) -> None:
        trainer = self._trainer
        if not self._running or self._reward is not None:
            raise RuntimeError("Call forward(observation) before each backward(reward, terminal).")
        self._reward = read_reward(reward, trainer.step, "your loop", trainer.config.clip_rewards)
        like_dummy = self._reward == 0 and not terminal
        self._in_doubt = self._after_terminal and like_dummy
        if self._is_first and not self._in_doubt:
            self._start = self._doubted
            self._zero_is_real |= like_dummy or self._after_terminal
        if terminal:
            trainer.actor.observe(0, self._reward, None, None, terminal=True)
            self.reset()
        self._after_terminal = terminal
        if not self._in_doubt:
            trainer.count_step()

    def reset(self) -> None:
        if self._running:
            self._trainer.end_episode(0)
        self._running = self._after_terminal = self._in_doubt = False
        self._reward = None

    def _frame(self, observation: Any) -> bytes:
        return self._trainer.actor.codec.encode(observation).tobytes()
