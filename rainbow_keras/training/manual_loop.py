"""keras-rl's `forward` and `backward`: `Trainer.train_step`, for a loop written by hand."""

from typing import Any

from rainbow_keras.acting.validation import Mask, read_flag, read_reward
from rainbow_keras.actions import Action
from rainbow_keras.training.trainer import Trainer


class HandLoop:
    """A reward waits here until `forward` brings its observation.

    After a terminal, keras-rl's loops make a dummy call: one more `forward` and `backward(0,
    False)`. It looks like a first step, and is one unless `reset` cuts it off.
    """

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._reward: float | None = None
        self._is_running = self._follows_terminal = self._is_uncounted = False

    def forward(self, observation: Any, mask: Mask) -> Action:
        trainer, actor = self._trainer, self._trainer.actor
        if trainer.config.enable_self_play:
            raise ValueError("forward cannot tell whose turn it is. Use fit, or add_episode.")
        trainer.plan.cover_by_hand(trainer.step, trainer.config.nb_steps_warmup)
        if self._reward is None:
            self._end_episode()
            actor.begin(0, observation, mask)
        else:
            actor.observe(0, self._reward, observation, mask, terminal=False)
        if self._is_uncounted:
            trainer.count_step()
        self._is_running, self._is_uncounted, self._reward = True, False, None
        windows = actor.windows_for([0])
        is_fused = windows is not None and trainer.can_fuse()
        (action,) = actor.act([0], trainer.learn(act_on=windows) if is_fused else None)
        trainer.learn_when_due()
        return action

    def backward(self, reward: Any, terminal: Any) -> None:
        trainer, terminal = self._trainer, read_flag("terminal", terminal)
        if not self._is_running or self._reward is not None:
            raise RuntimeError("Call forward(observation) before each backward(reward, terminal).")
        self._reward = read_reward(reward, trainer.step, "your loop", trainer.config.clip_rewards)
        self._is_uncounted = self._follows_terminal and not (self._reward or terminal)
        if terminal:
            trainer.actor.observe(0, self._reward, None, None, terminal=True)
            self.reset()
        self._follows_terminal = terminal
        if not self._is_uncounted:
            trainer.count_step()

    def reset(self) -> None:
        if self._is_running:
            self._end_episode()
        self._is_running = self._follows_terminal = self._is_uncounted = False
        self._reward = None

    def _end_episode(self) -> None:
        if nb_steps := self._trainer.actor.end(0):
            self._trainer.count_episode(nb_steps)
