"""A head start in an env, from a rule or from demonstrations. Its hold on the agent then fades."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import keras
import numpy as np
from keras import ops

from rainbow_keras.episodes import Step, Writer
from rainbow_keras.learning.loss import Loss, LossInput, LossOutput
from rainbow_keras.networks import assign
from rainbow_keras.offline.margin import guided, size_of_values
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Logs

_MARGIN = 0.1  # times the size of the values
_GUIDE_PLAYS_UNTIL = 0.1  # of the `fit`'s steps
_LOW_QUANTILE = 0.25  # of the guide's scores; an episode that reaches it keeps up
# Slopes of the strength, in powers of ten over the whole `fit`.
_FALLING = -30.0
_RISING = 45.0
_SLOPE_WITHOUT_SCORES = -4.0
_LOWEST = -3.0  # the power of ten at which the strength counts as 0
_STEPS_PER_STAIR = 50  # setting a variable takes time


def imitating_loss(trainer: Trainer, strength: keras.Variable) -> Loss:
    """The agent's own loss, and a margin for the guide's action, which each step stores."""

    def loss(inputs: LossInput) -> LossOutput:
        output = trainer.learner.loss(inputs)
        is_guides = inputs.batch.guide_actions
        if is_guides is None:
            return output
        # Steps from before this guide have no action of its, and so no margins.
        is_other = ~is_guides & ops.any(is_guides, axis=1, keepdims=True)
        margin = _MARGIN * size_of_values(inputs, output.targets.q_values)
        return guided(inputs, output, margin * ops.cast(is_other, "float32"), strength)

    return loss


class Fading(keras.callbacks.Callback):
    """Lets any guide play the first steps, and then sets the `strength` of its margins.

    The strength falls while the agent keeps up with the guide's scores, and rises while it does
    not. So a good guide holds the agent for long, and a poor one lets go soon. The guide goes on
    labelling the states that the agent reaches, as in DAgger (Ross et al., 2011).

    Args:
        trainer: the agent's.
        strength: the variable to set.
        scores: those of the demonstrations. A guide's are those of its own episodes.
    """

    def __init__(
        self, trainer: Trainer, strength: keras.Variable, scores: Sequence[float] = ()
    ) -> None:
        super().__init__()
        self._trainer = trainer
        self._strength = strength
        self._scores = list(scores)
        self._has_guide = not self._scores
        self._signs = _Signs()
        self._is_early = True
        self._first_step = trainer.step
        self._next_stair: float = trainer.step
        self._log_strength = 0.0
        self._slope = _SLOPE_WITHOUT_SCORES

    def wrap_writer(self, writer: Writer, first: Step) -> Writer:
        return _NotingWriter(writer, self._signs) if self._is_early else writer

    def on_episode_end(self, episode: int, logs: Logs) -> None:
        if self._is_early and self._has_guide:
            self._scores.append(logs["episode_score"])
        elif self._scores:
            keeps_up = logs["episode_score"] >= np.quantile(self._scores, _LOW_QUANTILE)
            self._slope = _FALLING if keeps_up else _RISING

    def on_step_begin(self, step: int, logs: Logs) -> None:
        trainer = self._trainer
        if trainer.step < self._next_stair:
            return
        self._next_stair = trainer.step + _STEPS_PER_STAIR
        progress = (trainer.step - self._first_step) / self.params["nb_steps"]
        self._is_early = progress < _GUIDE_PLAYS_UNTIL or trainer.actor.network_is_untrained
        trainer.actor.follows_guide = self._is_early
        if self._is_early:
            return
        change = self._slope * _STEPS_PER_STAIR / self.params["nb_steps"]
        self._log_strength = min(max(self._log_strength + change, _LOWEST), 0.0)
        assign(self._strength, 10**self._log_strength if self._log_strength > _LOWEST else 0.0)
        if self._has_guide and self._signs.are_none:
            self._start_afresh()

    def _start_afresh(self) -> None:
        assign(self._strength, 0.0)
        self._next_stair = math.inf
        budget = self._trainer.budget
        budget.has_head_start = False
        budget.start = self._trainer.step


@dataclass
class _Signs:
    """What the early steps have shown of the task."""

    rewards: set[float] = field(default_factory=set)
    has_terminated: bool = False

    @property
    def are_none(self) -> bool:
        """Whether the goal was never reached, so that only the usual exploration can find it."""
        return not self.has_terminated and len(self.rewards) == 1 and max(self.rewards) <= 0


@dataclass
class _NotingWriter:
    writer: Writer
    signs: _Signs

    def append(self, step: Step) -> None:
        self.signs.rewards.add(step.reward)
        self.signs.has_terminated |= step.terminated
        self.writer.append(step)

    def cut(self) -> None:
        self.writer.cut()

    def close(self) -> None:
        self.writer.close()
