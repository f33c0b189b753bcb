"""A CSV of how long the learner and the remote actors wait for each other."""

import warnings
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.files import atomic, rescue_path
from rainbow_keras.type_aliases import Logs

_COLUMNS = ("learner_waits", "actors_wait", "weights_age", "replaced")


class ActorLog(Callback):
    """Adds a row whenever a step's logs hold the actors' statistics."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._rows = self._rows_up_to(self.model.step)
        self._is_up_to_date = False
        self._save()

    def on_step_end(self, step: int, logs: Logs) -> None:
        if "actors" in logs:
            values = [f"{round(logs['actors'][name], 3):g}" for name in _COLUMNS]
            self._rows.append(f"{self.model.step},{','.join(values)}")
            self._save()

    def on_train_end(self, logs: Logs | None = None) -> None:
        if not self._is_up_to_date:
            self._save()

    def _save(self) -> None:
        """Appends the newest row, or writes them all if the file has missed some."""
        try:
            if self._is_up_to_date:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(self._rows[-1] + "\n")
            else:
                header = ",".join(["nb_steps", *_COLUMNS])
                with atomic(self._path) as partial:
                    partial.write_text("\n".join([header, *self._rows]) + "\n", "utf-8")
                rescue_path(self._path).unlink(missing_ok=True)
            self._is_up_to_date = True
        except OSError as error:
            # A log that is open in a spreadsheet must not end the training.
            self._is_up_to_date = False
            warnings.warn(f"Cannot write {self._path}: {error}", stacklevel=2)

    def _rows_up_to(self, step: int) -> list[str]:
        """The saved rows, without those of the later steps that a resumed run takes again."""
        rescue = rescue_path(self._path)
        newest = rescue if rescue.exists() else self._path
        if not newest.exists():
            return []
        rows = []
        for line in newest.read_text("utf-8", errors="replace").splitlines():
            first_cell = line.partition(",")[0]
            if first_cell.isdecimal() and int(first_cell) <= step:
                rows.append(line)
        return rows
