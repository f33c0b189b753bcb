"""Writing a row to a CSV file for each episode."""

import contextlib
import math
import time
import warnings
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.files import PathLike, rescue_path
from rainbow_keras.formats import episode_log
from rainbow_keras.type_aliases import Logs

_FROM_LOGS = ("nb_steps", "nb_episode_steps", "episode_reward", "episode_score")
_SECONDS_COLUMN = episode_log.COLUMNS.index("seconds")
_RETRY_SECONDS = 5  # between two attempts to write to a locked file


class CSVLogger(Callback):
    """Writes a row as soon as an episode ends. The column `episode` numbers the rows from 0.

    Args:
        path: the CSV file.
        append: whether to keep the rows that the file has. A resumed agent keeps those up to its
            own step, and a new agent keeps them all.

    Example:
        agent.fit(env, 50_000, callbacks=[CSVLogger("episodes.csv")])
    """

    def __init__(self, path: PathLike, *, append: bool = False) -> None:
        super().__init__()
        self._path = Path(path)
        self._append = append

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._rows = episode_log.read(self._path) if self._append else []
        if self.model.step > 0:
            self._rows = episode_log.up_to(self._rows, self.model.step)
        earlier_seconds = float(self._rows[-1][_SECONDS_COLUMN]) if self._rows else 0.0
        self._began = time.perf_counter() - earlier_seconds
        self._meter = Meter(self.model)
        self._append = True  # A second fit with this logger must not erase the first.
        self._failed_at: float | None = None
        try:
            episode_log.write(self._path, self._rows)
        except PermissionError as error:
            if not rescue_path(self._path).exists():
                raise  # The whole folder is closed to us, and no row could be kept.
            self._save_elsewhere(error)

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        assert logs is not None
        now = time.perf_counter()
        row = [str(episode_log.count_episodes(self._rows))]
        row += [str(logs[name]) for name in _FROM_LOGS]
        row.append(f"{now - self._began:.3f}")
        row += [_cell(value) for value in self._meter.read().values()]
        self._rows.append(row)
        if self._failed_at is None or now - self._failed_at > _RETRY_SECONDS:
            self._save()

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self._file_lacks_earlier_rows():
            self._save()

    def _file_lacks_earlier_rows(self) -> bool:
        return self._failed_at is not None or not self._path.exists()

    def _save(self) -> None:
        try:
            if self._file_lacks_earlier_rows():
                episode_log.write(self._path, self._rows)
            else:
                with self._path.open("a", encoding="utf-8", newline="") as file:
                    file.write(",".join(self._rows[-1]) + "\n")
            self._failed_at = None
        except OSError as error:
            self._save_elsewhere(error)

    def _save_elsewhere(self, error: OSError) -> None:
        """A log that is open in a spreadsheet must neither end the training nor lose rows."""
        rescue = rescue_path(self._path)
        if self._failed_at is None:
            message = (
                f"While {self._path} cannot be written, rows go to {rescue}. The cause: {error}"
            )
            warnings.warn(message, stacklevel=2)
        self._failed_at = time.perf_counter()
        with contextlib.suppress(OSError):
            episode_log.write(rescue, self._rows)


def _cell(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.6g}"
