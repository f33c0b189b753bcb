"""A row per episode, to a CSV file or to TensorBoard."""

import contextlib
import math
import time
import warnings
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.files import PathLike
from rainbow_keras.formats import episode_log

_LOGGED = ("nb_steps", "nb_episode_steps", "episode_reward", "episode_score")
_RETRY_SECONDS = 5


class CSVLogger(Callback):
    """Writes each finished episode at once. `episode` counts rows from 0, in order of finishing.

    With `append`, the log goes on from its last row, or from the step that a resumed agent is at.
    """

    def __init__(self, path: PathLike, *, append: bool = False) -> None:
        super().__init__()
        self._path = Path(path)
        self._append = append

    def on_train_begin(self, logs: Any = None) -> None:
        rows = episode_log.read(self._path) if self._append else []
        self._rows = rows = episode_log.up_to(rows, self.model.step or math.inf)
        self._began = time.perf_counter() - (float(rows[-1][5]) if rows else 0.0)
        self._meter = Meter(self.model)
        self._append = True  # a second fit with this logger must not erase the first
        episode_log.write(self._path, rows)
        self._failed_at: float | None = None

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        number, now = episode_log.count_episodes(self._rows), time.perf_counter()
        row = [str(value) for value in (number, *(logs[name] for name in _LOGGED))]
        reading = ("" if math.isnan(v) else f"{v:.6g}" for v in self._meter.read().values())
        self._rows.append([*row, f"{now - self._began:.3f}", *reading])
        if self._failed_at is None or now - self._failed_at > _RETRY_SECONDS:
            self._save(whole=self._failed_at is not None or not self._path.exists())

    def on_train_end(self, logs: Any = None) -> None:
        if self._failed_at is not None or not self._path.exists():
            self._save(whole=True)

    def _save(self, whole: bool) -> None:
        """A log that is open in a spreadsheet must not end the training."""
        try:
            if whole:
                episode_log.write(self._path, self._rows)
            else:
                with self._path.open("a", encoding="utf-8", newline="") as file:
                    file.write(",".join(self._rows[-1]) + "\n")
            self._failed_at = None
        except OSError as error:
            rescue = episode_log.rescue_path(self._path)
            if self._failed_at is None:
                message = f"Cannot write {self._path} ({error}). Until then, rows go to {rescue}."
                warnings.warn(message, stacklevel=2)
            self._failed_at = time.perf_counter()
            with contextlib.suppress(OSError):
                episode_log.write(rescue, self._rows)


class TensorBoard(Callback):
    """Logs each episode against the step. Needs the `tensorboard` extra."""

    def __init__(self, log_dir: PathLike) -> None:
        super().__init__()
        try:
            from tensorboard.summary import Writer
        except ImportError as error:
            raise ImportError("This callback needs TensorBoard: pip install tensorboard") from error
        self._open = lambda: Writer(str(log_dir))

    def on_train_begin(self, logs: Any = None) -> None:
        self._writer = self._open()
        self._meter = Meter(self.model)

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        values = {name: logs[name] for name in _LOGGED[1:]} | self._meter.read()
        for name, value in values.items():
            if not math.isnan(value):
                self._writer.add_scalar(name, value, logs["nb_steps"])

    def on_train_end(self, logs: Any = None) -> None:
        self._writer.close()
