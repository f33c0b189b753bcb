"""A row per episode, to a CSV file or to TensorBoard."""

import csv
import math
import time
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.files import PathLike

_LOGGED = ("nb_steps", "nb_episode_steps", "episode_reward", "episode_score")
COLUMNS = ("episode", *_LOGGED, "seconds", *Meter.NAMES)


class CSVLogger(Callback):
    """Writes each finished episode at once. `episode` counts rows from 0, in order of finishing.

    With `append`, the episodes and seconds go on from the file's last row.
    """

    def __init__(self, path: PathLike, *, append: bool = False) -> None:
        super().__init__()
        self._path = Path(path)
        self._append = append

    def on_train_begin(self, logs: Any = None) -> None:
        rows = self._earlier_rows() if self._append else []
        self._nb_rows = len(rows)
        self._began = time.perf_counter() - (float(rows[-1]["seconds"]) if rows else 0.0)
        self._meter = Meter(self.model)
        self._append = True  # a second fit with this logger must not erase the first
        if not rows:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._write(COLUMNS, "w")

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        seconds = f"{time.perf_counter() - self._began:.3f}"
        reading = ("" if math.isnan(v) else f"{v:.6g}" for v in self._meter.read().values())
        self._write([self._nb_rows, *(logs[name] for name in _LOGGED), seconds, *reading], "a")
        self._nb_rows += 1

    def _write(self, row: Any, mode: str) -> None:
        with self._path.open(mode, newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerow(row)

    def _earlier_rows(self) -> list[dict[str, str]]:
        if not self._path.exists():
            return []
        with self._path.open(newline="", encoding="utf-8") as file:
            reader = csv.DictReader(file)
            if reader.fieldnames not in (None, list(COLUMNS)):
                raise ValueError(f"{self._path} has other columns. Append to another file.")
            return list(reader)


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
