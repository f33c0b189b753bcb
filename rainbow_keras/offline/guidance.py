"""A head start in an env, from a rule or from demonstrations. Its hold on the agent then fades."""

import math
from dataclasses import dataclass, field

import keras
from keras import ops

from rainbow_keras.episodes import Step, Writer
from rainbow_keras.learning.loss import Loss, LossInput, LossOutput
from rainbow_keras.networks import assign
from rainbow_keras.offline.margin import guided, size_of_values
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Logs

_MARGIN = 0.1  # times the size of the values
_GUIDE_PLAYS_UNTIL = 0.1  # of the `fit`'s steps
_LAST_STRENGTH = 0.01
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
    """Lets any guide play the first steps, and then lowers `strength` step by step.

    The guide goes on labelling the states that the agent reaches, as in DAgger (Ross et al., 2011).
    """

    def __init__(self, trainer: Trainer, strength: keras.Variable) -> None:
        super().__init__()
        self._trainer = trainer
        self._strength = strength

    def on_train_begin(self, logs: Logs) -> None:
        self._first_step = self._trainer.step
        self._next_stair: float = self._trainer.step
        self._is_early = True
        self._signs = _Signs()

    def wrap_writer(self, writer: Writer, first: Step) -> Writer:
        return _NotingWriter(writer, self._signs) if self._is_early else writer

    def on_step_begin(self, step: int, logs: Logs) -> None:
        trainer = self._trainer
        if trainer.step < self._next_stair:
            return
        self._next_stair = trainer.step + _STEPS_PER_STAIR
        progress = (trainer.step - self._first_step) / self.params["nb_steps"]
        self._is_early = progress < _GUIDE_PLAYS_UNTIL or trainer.actor.network_is_untrained
        trainer.actor.follows_guide = self._is_early
        faded = max(0.0, progress - _GUIDE_PLAYS_UNTIL) / (1 - _GUIDE_PLAYS_UNTIL)
        assign(self._strength, _LAST_STRENGTH**faded)
        if not self._is_early and self._signs.are_none:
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
