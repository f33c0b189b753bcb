"""Joining logs and guides to `fit`, and judging a policy by logs."""

import contextlib
from collections.abc import Iterator

import keras

from rainbow_keras.acting.env_loop import EpisodeOptions
from rainbow_keras.acting.events import Events
from rainbow_keras.acting.processing import Guide
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks.dispatch import Callback
from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.offline import fitting, guidance, learning
from rainbow_keras.offline.evaluation import judging
from rainbow_keras.offline.evaluation.estimate import Estimate
from rainbow_keras.offline.teacher import Teacher
from rainbow_keras.training import loop


class OfflineMixin(AgentBase):
    def estimate(self, data: Dataset, *, rule: Guide | None = None) -> Estimate:
        """Judges the agent's greedy policy on episodes that it has not learned from.

        Args:
            data: logs of this task. `fit(data)` has held a fifth of their episodes out for this.
            rule: a function from an observation to an action, to judge in the agent's place.

        Example:
            >>> estimate = agent.estimate(data)
            >>> estimate.value, estimate.interval, estimate.logged_value, estimate.verdict
        """
        return judging.estimate(self._trainer, self._processor, data, rule)

    def _store_logs(self, data: Dataset) -> int:
        """Returns the `nb_steps` of a `fit` that learns them."""
        nb_steps = fitting.store(self._trainer, self._processor, data)
        self._trainer.update_at_every_step()
        return fitting.nb_updates_for(nb_steps) * self._trainer.pace.train_interval

    def _source_without_env(self, events: Events, nb_steps: int) -> loop.Source:
        trainer = self._trainer
        if not trainer.logs.fills(trainer.memory):
            return loop.from_memory(trainer, events)
        return learning.from_logs(trainer, self._own_teacher(), events, nb_steps)

    @contextlib.contextmanager
    def _head_start(
        self, nb_steps: int, options: EpisodeOptions, demonstrations: Dataset | None, verbose: int
    ) -> Iterator[list[Callback]]:
        """Around a `fit` in an env. Yields the callbacks that a guide or demonstrations need."""
        trainer = self._trainer
        if options.guide is None and demonstrations is None:
            yield []
            return
        trainer.fit_pace(nb_steps)
        strength = keras.Variable(1.0, trainable=False)
        loss = guidance.imitating_loss(trainer, strength)
        scores: list[float] = []
        if demonstrations is not None:
            nb_logged = fitting.store(trainer, self._processor, demonstrations, hold_out=False)
            nb_updates = fitting.nb_updates_for(nb_logged)
            if verbose:
                print(f"Making {nb_updates:,} updates on {demonstrations} first.", flush=True)
            teacher = self._own_teacher()
            learning.pretrain(trainer, teacher, nb_updates * trainer.pace.train_interval)
            strength = teacher.strength
            loss = teacher.loss_in_env
            scores = demonstrations.scores.tolist()
        trainer.budget.has_head_start = True
        with self._learner.using(loss):
            yield [guidance.Guidance(trainer, strength, scores)]

    def _own_teacher(self) -> Teacher:
        """It is kept, so that a further `fit` need not compile or fit it again."""
        self._teacher = self._teacher or Teacher(self._trainer)
        return self._teacher


def require_usable_head_start(
    env: object, guide: Guide | None, demonstrations: Dataset | None
) -> None:
    if guide is None and demonstrations is None:
        return
    if guide is not None and demonstrations is not None:
        raise ValueError("Give a guide or demonstrations, not both. A guide helps in more states.")
    if env is None or isinstance(env, Dataset | RemoteEnvs):
        raise ValueError("A guide and demonstrations are for a fit in an env of this process.")
