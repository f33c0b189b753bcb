"""A head start in an env, from a rule or from demonstrations. trials.py says when it ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import keras
from keras import ops

from rainbow_keras.episodes import Step, Writer
from rainbow_keras.learning.loss import Loss, LossInput, LossOutput
from rainbow_keras.networks import assign
from rainbow_keras.offline.margin import size_of_values, with_margins
from rainbow_keras.offline.trials import Trials
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Logs

_MARGIN = 0.1  # times the size of the values
_GUIDE_PLAYS_UNTIL = 0.1  # of the `fit`'s steps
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
        return with_margins(inputs, output, margin * ops.cast(is_other, "float32"), strength)

    return loss


class Guidance(keras.callbacks.Callback):
    """Lets any guide play the first steps, and then sets the `strength` of its margins.

    The guide goes on labelling the states that the agent reaches, as in DAgger (Ross et al., 2011).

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
        self._trials = Trials(scores)
        self._has_guide = not scores
        self._signs = _Signs()
        self._is_early = True
        self._first_step = trainer.step
        self._next_stair: float = trainer.step

    def wrap_writer(self, writer: Writer, first: Step) -> Writer:
        return _NotingWriter(writer, self._signs) if self._is_early else writer

    def on_episode_end(self, episode: int, logs: Logs) -> None:
        if self._is_early and self._has_guide:
            self._trials.guide_scores.append(logs["episode_score"])
        elif not self._is_early:
            self._trials.add_score(logs["episode_score"], self._progress())

    def on_step_begin(self, step: int, logs: Logs) -> None:
        trainer = self._trainer
        if trainer.step < self._next_stair:
            return
        self._next_stair = trainer.step + _STEPS_PER_STAIR
        progress = self._progress()
        self._is_early = progress < _GUIDE_PLAYS_UNTIL or trainer.actor.network_is_untrained
        trainer.actor.follows_guide = self._is_early
        if self._is_early:
            return
        assign(self._strength, self._trials.strength(progress))
        if self._has_guide and self._signs.are_none:
            self._start_afresh()

    def _progress(self) -> float:
        return (self._trainer.step - self._first_step) / self.params["nb_steps"]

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
