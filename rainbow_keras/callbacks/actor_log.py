"""A CSV of how long the learner and the remote actors wait for each other."""

import warnings
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.files import atomic
from rainbow_keras.type_aliases import Logs

_COLUMNS = ("learner_waits", "actors_wait", "weights_age", "replaced")


class ActorLog(Callback):
    """Adds a row whenever a step's logs hold the actors' statistics."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def on_train_begin(self, logs: Logs | None = None) -> None:
        header = ",".join(["nb_steps", *_COLUMNS])
        lines = [header, *self._rows_up_to(self.model.step)]
        with atomic(self._path) as partial:
            partial.write_text("\n".join(lines) + "\n", "utf-8")

    def on_step_end(self, step: int, logs: Logs) -> None:
        if "actors" not in logs:
            return
        values = [f"{round(logs['actors'][name], 3):g}" for name in _COLUMNS]
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{self.model.step},{','.join(values)}\n")
        except OSError as error:
            # A log that is open in a spreadsheet must not end the training.
            warnings.warn(f"Cannot write {self._path}: {error}", stacklevel=2)

    def _rows_up_to(self, step: int) -> list[str]:
        """The file's rows, without those of the later steps that a resumed run takes again."""
        if not self._path.exists():
            return []
        rows = []
        for line in self._path.read_text("utf-8", errors="replace").splitlines():
            first_cell = line.partition(",")[0]
            if first_cell.isdecimal() and int(first_cell) <= step:
                rows.append(line)
        return rows
