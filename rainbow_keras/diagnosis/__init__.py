"""Why a run did not learn. Each check reads the run's evidence, and gives a message or None."""

import warnings
from collections.abc import Callable

import keras

from rainbow_keras.acting.epsilon import epsilon_at
from rainbow_keras.diagnosis import hidden_state, network, progress, rewards, time_limit
from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.record import Record
from rainbow_keras.episodes import Step, Writer
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Logs

Check = Callable[[Evidence], str | None]

_FEWEST_STEPS, _FEWEST_UPDATES = 4_000, 250  # a shorter run is too short to judge

# Causes come before their symptoms, and only the first group that finds something is reported.
CHECKS: list[dict[str, Check]] = [
    {
        "no_reward": rewards.no_reward,
        "constant_reward": rewards.constant_reward,
        "constant_observation": hidden_state.constant_observation,
    },
    {"time_limit": time_limit.as_termination, "needs_memory": hidden_state.needs_memory},
    {"dead_units": network.dead_units},
    {"wrong_values": network.wrong_values},
    {"collapse": progress.collapse},
    {"no_progress": progress.no_progress},
]


class LearningWarning(UserWarning):
    """Something that a run saw, which may keep the agent from learning."""


class Diagnosis(keras.callbacks.Callback):
    """Looks at a `fit` when it ends. The findings become warnings, and `history.findings`."""

    def __init__(self, trainer: Trainer, history: keras.callbacks.History) -> None:
        super().__init__()
        self._trainer = trainer
        self._history = history
        self._record = Record()
        self._first_step = trainer.step
        self._first_update = trainer.nb_updates
        history.findings = {}

    def wrap_writer(self, writer: Writer, first: Step) -> Writer:
        return self._record.wrap(writer, first)

    def on_train_end(self, logs: Logs) -> None:
        trainer = self._trainer
        nb_steps = trainer.step - self._first_step
        nb_updates = trainer.nb_updates - self._first_update
        is_too_short = nb_steps < _FEWEST_STEPS or nb_updates < _FEWEST_UPDATES
        if logs["did_fail"] or is_too_short or not self._record.early:
            return
        run = Evidence(
            record=self._record,
            log=self._history.history,
            settings=trainer.config,
            q_function=trainer.learner.online,
            nb_steps=nb_steps,
            nb_updates=nb_updates,
            warm_up_end=None if self._first_update else trainer.warm_until,
            epsilon=epsilon_at(trainer.actor.policy, trainer.step),
        )
        self._history.findings = diagnose(run)
        for message in self._history.findings.values():
            warnings.warn(message, LearningWarning, stacklevel=6)


def diagnose(run: Evidence) -> dict[str, str]:
    for group in CHECKS:
        if findings := {name: text for name, check in group.items() if (text := check(run))}:
            return findings
    return {}
