"""Learning curves: from our own logs, and from the files that users compare them with."""

import io
import json
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.experiments.plotting import csv_numbers
from rainbow_keras.experiments.text_files import CURVE_LIMIT_MB, read_text
from rainbow_keras.files import PathLike

AXES = {"episode": "episode", "step": "step", "frame": "frame", "time": "wall time (s)"}
ANY_AXIS = "x"  # a column whose file does not say what it counts

# What a header may call each column. The first match wins.
_COLUMN_NAMES = {
    "length": r"^l$|length|episode.?steps",
    "score": r"score|スコア|得点|점수",
    "reward": r"^[ry]$|reward|return|^value$|報酬|보상",
    "step": r"step|ステップ|스텝",
    "frame": r"frame|フレーム|프레임",
    "time": r"^t$|^seconds|time|時間|시간",
    "episode": r"episod|エピソード|에피소드",
    ANY_AXIS: r"^x$",
}


@dataclass(frozen=True)
class Curve:
    """Scores (raw) and rewards (processed) against one or more axes. Some files have only one."""

    axes: dict[str, np.ndarray]
    score: np.ndarray
    reward: np.ndarray

    def points(self, x: str, y: str) -> tuple[np.ndarray, np.ndarray]:
        """Finite points, in order of x."""
        if x not in self.axes and ANY_AXIS not in self.axes:
            raise ValueError(f"it has no {x} axis. Plot it with --x {' or '.join(self.axes)}")
        xs, ys = self.axes.get(x, self.axes.get(ANY_AXIS)), getattr(self, y)
        assert xs is not None
        kept = np.flatnonzero(np.isfinite(xs) & np.isfinite(ys))
        kept = kept[np.argsort(xs[kept], kind="stable")]
        return xs[kept], ys[kept]


def read_episodes(path: Path, frames_per_step: float = 1) -> Curve:
    """A run's own episodes.csv, even while it is being written."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    body = text[: text.rfind("\n") + 1].partition("\n")[2]
    try:
        rows: Any = np.loadtxt(io.StringIO(body), delimiter=",", usecols=range(6)) if body else []
    except ValueError as error:
        raise ValueError(f"{path} has been edited or damaged: {error}") from None
    episode, step, _, reward, score, seconds = np.reshape(rows, (-1, 6)).T
    axes = {"episode": episode, "step": step, "frame": step * frames_per_step, "time": seconds}
    return Curve(axes, score, reward)


def from_logs(logs: Mapping[str, Any]) -> Curve:
    """From `history.history`, or the same lists as keras-rl's `FileLogger` saves them."""
    if not isinstance(logs, Mapping) or "episode_reward" not in logs:
        raise ValueError("it has no episode_reward list, as keras-rl's FileLogger writes")
    names = ("episode_reward", "episode_score", "nb_steps", "duration")
    try:
        columns = {name: np.array(logs[name], float) for name in names if name in logs}
    except (TypeError, ValueError):
        raise ValueError("its lists hold something other than numbers") from None
    reward = columns["episode_reward"]
    if reward.ndim != 1 or any(column.shape != reward.shape for column in columns.values()):
        raise ValueError("its lists are not all one number per episode")
    axes = {"episode": np.arange(len(reward), dtype=float)}
    if "nb_steps" in columns:
        axes["step"] = columns["nb_steps"]
    if "duration" in columns:
        axes["time"] = np.cumsum(columns["duration"])
    return Curve(axes, columns.get("episode_score", reward), reward)


def read_points(path: PathLike, x: str, y: str) -> tuple[np.ndarray, np.ndarray]:
    """A digitised CSV, a keras-rl `FileLogger` JSON or a Stable-Baselines3 monitor.csv."""
    text = read_text(path, CURVE_LIMIT_MB)
    try:
        is_json = text.lstrip().startswith(("{", "["))
        curve = from_logs(json.loads(text)) if is_json else _from_table(csv_numbers.parse(text))
        xs, ys = curve.points(x, y)
        if not len(xs):
            raise ValueError("it has no points")
    except ValueError as error:
        raise ValueError(f"Cannot read a curve from {path}: {error}.") from None
    if nb_missing := len(curve.score) - len(xs):
        warnings.warn(f"{path}: left out {nb_missing} points that lack a value.", stacklevel=2)
    return xs, ys


def _from_table(table: csv_numbers.Table) -> Curve:
    columns: dict[str, np.ndarray] = {}
    unknown = []
    for name, values in zip(table.names, table.values.T, strict=True):
        role = next((role for role, word in _COLUMN_NAMES.items() if re.search(word, name)), None)
        if role is None:
            unknown.append(values)
        elif role not in columns:
            columns[role] = values
        elif role in ("score", "reward"):
            raise ValueError(f"it has more than one {role} column. Keep only one")

    if not {"score", "reward"} & columns.keys():
        if not unknown:
            raise ValueError("it has no column of rewards or scores")
        if len(table.names) > 2:
            raise ValueError(
                f"it is not clear which of its {len(table.names)} columns to plot. Keep two, x "
                "then y, or name them episode or step, and reward or score. If its numbers have "
                "decimal commas, separate the columns with semicolons"
            )
        columns["reward"] = unknown.pop()
    reward = columns.get("reward", columns.get("score"))
    assert reward is not None
    axes = {axis: columns[axis] for axis in (*AXES, ANY_AXIS) if axis in columns}
    if "length" in columns:  # a row per episode
        axes = {"step": np.nancumsum(columns["length"])} | axes
    if not axes and len(unknown) == 1:
        axes[ANY_AXIS] = unknown[0]
    elif "length" in columns or not axes:
        axes = {"episode": np.arange(len(reward), dtype=float)} | axes
    return Curve(axes, columns.get("score", reward), reward)
