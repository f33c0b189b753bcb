"""Writing a row to a CSV file for each episode."""

import contextlib
import math
import time
import warnings
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.callbacks.continuing import LONG_EPISODE, Interval, interval_listeners
from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.files import PathLike, discard_if_there, rescue_path
from rainbow_keras.formats import episode_log
from rainbow_keras.type_aliases import Logs

_FROM_LOGS = ("nb_steps", "nb_episode_steps", "episode_reward", "episode_score")
_RETRY_SECONDS = 5  # between two attempts to write to a locked file


class CSVLogger(Callback):
    """Writes a row as soon as an episode ends. The column `episode` numbers the rows from 0.

    A task that never ends gets a row for every 100 steps, in a second file: episodes.intervals.csv
    beside episodes.csv.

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
        self._episodes = _CsvFile(self._path, episode_log.COLUMNS)
        intervals_path = episode_log.intervals_path(self._path)
        self._intervals = _CsvFile(intervals_path, episode_log.INTERVAL_COLUMNS)
        if self._append:
            self._episodes.load(self.model.step)
            self._intervals.load(self.model.step)
        earlier_seconds = max(self._episodes.seconds(), self._intervals.seconds())
        self._began = time.perf_counter() - earlier_seconds
        self._meter = Meter(self.model)
        self._append = True  # A second fit with this logger must not erase the first.
        self._episodes.begin()
        if self._intervals.rows:
            self._intervals.begin()
        else:
            self._intervals.delete()
        self._has_new_intervals = False
        interval_listeners(self.params).append(self._add_interval)

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        assert logs is not None
        values = [logs[name] for name in _FROM_LOGS]
        self._episodes.add(values, time.perf_counter() - self._began, self._meter.read())
        if self._has_new_intervals and logs["nb_episode_steps"] <= LONG_EPISODE:
            self._intervals.delete()  # The task has ordinary episodes after all.
        self._has_new_intervals = False

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._episodes.end()
        if self._intervals.rows:
            self._intervals.end()

    def _add_interval(self, interval: Interval) -> None:
        self._has_new_intervals = True
        values = [interval.nb_steps, interval.nb_interval_steps, interval.reward, interval.score]
        self._intervals.add(values, interval.ended_at - self._began, interval.measured)


class _CsvFile:
    """A log's rows, which are kept here too, in case the file is locked or deleted."""

    def __init__(self, path: Path, columns: episode_log.Columns) -> None:
        self._path = path
        self._columns = columns
        self._failed_at: float | None = None
        self.rows: list[episode_log.Row] = []

    def load(self, step: int) -> None:
        self.rows = episode_log.read(self._path, self._columns)
        if step > 0:
            self.rows = episode_log.up_to(self.rows, step)

    def seconds(self) -> float:
        return episode_log.number(self.rows[-1], "seconds") if self.rows else 0.0

    def begin(self) -> None:
        try:
            episode_log.write(self._path, self.rows, self._columns)
        except PermissionError as error:
            if not rescue_path(self._path).exists():
                raise  # The whole folder is closed to us, and no row could be kept.
            self._save_elsewhere(error)

    def add(self, values: list[float], seconds: float, measured: dict[str, float]) -> None:
        row = [str(episode_log.count_episodes(self.rows))]
        row += [str(value) for value in values]
        row.append(f"{seconds:.3f}")
        row += [_cell(value) for value in measured.values()]
        self.rows.append(row)
        if self._failed_at is None or time.perf_counter() - self._failed_at > _RETRY_SECONDS:
            self._save()

    def end(self) -> None:
        if self._file_lacks_earlier_rows():
            self._save()

    def delete(self) -> None:
        self.rows = []
        discard_if_there(self._path)
        discard_if_there(rescue_path(self._path))

    def _file_lacks_earlier_rows(self) -> bool:
        return self._failed_at is not None or not self._path.exists()

    def _save(self) -> None:
        try:
            if self._file_lacks_earlier_rows():
                episode_log.write(self._path, self.rows, self._columns)
            else:
                with self._path.open("a", encoding="utf-8", newline="") as file:
                    file.write(",".join(self.rows[-1]) + "\n")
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
            episode_log.write(rescue, self.rows, self._columns)


def _cell(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.6g}"
