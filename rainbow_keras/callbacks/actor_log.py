"""A CSV of who waits for whom, in a run with actors."""

import warnings
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.files import atomic

_COLUMNS = ("learner_waits", "actors_wait", "weights_age", "replaced")


class ActorLog(Callback):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def on_train_begin(self, logs: Any = None) -> None:
        text = self._path.read_text("utf-8", errors="replace") if self._path.exists() else ""
        rows = (line.split(",") for line in text.splitlines())
        kept = [row for row in rows if row[0].isdecimal() and int(row[0]) <= self.model.step]
        with atomic(self._path) as partial:
            lines = (",".join(row) + "\n" for row in [["nb_steps", *_COLUMNS], *kept])
            partial.write_text("".join(lines), "utf-8")

    def on_step_end(self, step: int, logs: Any = None) -> None:
        if "actors" in logs:
            values = (f"{round(logs['actors'][name], 3):g}" for name in _COLUMNS)
            try:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(f"{self.model.step},{','.join(values)}\n")
            except OSError as error:  # a log that is open in a spreadsheet must not end training
                warnings.warn(f"Cannot write {self._path}: {error}", stacklevel=2)
