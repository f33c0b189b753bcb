"""Why a run did not learn. Each check reads the run's evidence, and gives a message or None."""

import warnings
from collections.abc import Callable

import keras

from rainbow_keras.diagnosis import hidden_state, network, progress, rewards, stuck, time_limit
from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.run import Run
from rainbow_keras.envs.spaces import Env
from rainbow_keras.episodes import Step, Writer
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Logs

Check = Callable[[Evidence], str | None]

# Causes come before their symptoms, and only the first group that finds something is reported.
CHECKS: list[dict[str, Check]] = [
    {
        "no_reward": rewards.no_reward,
        "constant_reward": rewards.constant_reward,
        "constant_observation": hidden_state.constant_observation,
    },
    {"time_limit": time_limit.as_termination, "needs_memory": hidden_state.needs_memory},
    {"dead_units": network.dead_units},
    {"useless_action": stuck.useless_action},
    {"wrong_values": network.wrong_values},
    {"collapse": progress.collapse},
    {"no_progress": progress.no_progress},
]


class LearningWarning(UserWarning):
    """Something that a run saw, which may keep the agent from learning."""


class Diagnosis(keras.callbacks.Callback):
    """Looks at a `fit` when it ends. The findings become warnings, and `history.findings`.

    Args:
        trainer: the agent's trainer.
        history: what this `fit` returns.
    """

    def __init__(self, trainer: Trainer, history: keras.callbacks.History) -> None:
        super().__init__()
        self._trainer = trainer
        self._history = history
        self._env: Env | None = None
        history.findings = {}

    def _set_env(self, env: Env | None) -> None:
        """keras-rl's hook, by which a callback is given the env."""
        self._env = env

    def on_train_begin(self, logs: Logs) -> None:
        self._run = Run.begin_or_resume(self._trainer, self._env, self.params["nb_steps"])

    def wrap_writer(self, writer: Writer, first: Step) -> Writer:
        return self._run.record.wrap(writer, first)

    def on_train_end(self, logs: Logs) -> None:
        if logs["did_fail"]:
            return
        evidence = self._run.end_fit(self._trainer, self._history.history)
        if evidence is None:
            return
        self._history.findings = diagnose(evidence)
        for message in self._history.findings.values():
            warnings.warn(message, LearningWarning, stacklevel=6)


def diagnose(run: Evidence) -> dict[str, str]:
    """The messages of the first group of checks that finds something, by the checks' names."""
    for group in CHECKS:
        results = {name: check(run) for name, check in group.items()}
        findings = {name: message for name, message in results.items() if message}
        if findings:
            return findings
    return {}
