"""Why a run did not learn. Each check reads the run's evidence, and gives a message or None."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from rainbow_keras.acting.epsilon import epsilon_at
from rainbow_keras.diagnosis import hidden_state, network, progress, rewards, time_limit
from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.training.record import Record
from rainbow_keras.training.trainer import Trainer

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


@contextlib.contextmanager
def diagnosed(trainer: Trainer, history: Any) -> Iterator[None]:
    """Around a `fit`. Its findings become warnings, and `history.findings`."""
    record = trainer.new_writer.record = Record()
    first_step, first_update = trainer.step, trainer.nb_updates
    try:
        yield
    finally:
        trainer.new_writer.record = None
    nb_steps, nb_updates = trainer.step - first_step, trainer.nb_updates - first_update
    history.findings = {}
    if nb_steps < _FEWEST_STEPS or nb_updates < _FEWEST_UPDATES or not record.early:
        return
    run = Evidence(
        record=record,
        log=history.history,
        settings=trainer.config,
        q_function=trainer.learner.online,
        nb_steps=nb_steps,
        nb_updates=nb_updates,
        warm_up_end=None if first_update else trainer.warm_until,
        epsilon=epsilon_at(trainer.actor.policy, trainer.step),
    )
    history.findings = diagnose(run)
    for message in history.findings.values():
        warnings.warn(message, LearningWarning, stacklevel=4)


def diagnose(run: Evidence) -> dict[str, str]:
    for group in CHECKS:
        if findings := {name: text for name, check in group.items() if (text := check(run))}:
            return findings
    return {}
