"""Testing a self-play run against random moves as it trains, into a CSV."""

import warnings
from pathlib import Path
from typing import Any

from rainbow_keras.callbacks.evaluation import Evaluation
from rainbow_keras.formats import strength_log

NB_TESTS, _NB_GAMES = 25, 40


class StrengthLog(Evaluation):
    def __init__(self, env: Any, path: Path, interval: int) -> None:
        super().__init__(env, interval, _NB_GAMES)
        self._path = path

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        tests = strength_log.read(self._path).items()
        self._tests = {step: each for step, each in tests if step <= self.model.step}

    def on_step_end(self, step: int, logs: Any = None) -> None:
        super().on_step_end(step, logs)
        if self.history["nb_steps"][-1:] == [self.model.step]:
            self._tests[self.model.step] = self.history["strength"][-1]
            try:
                strength_log.write(self._path, self._tests)
            except OSError as error:  # a log that is open in a spreadsheet must not end training
                warnings.warn(f"Cannot write {self._path}: {error}", stacklevel=2)
