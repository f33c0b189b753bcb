"""Learning curves: from our own logs, and from the files that users compare them with."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rainbow_keras.experiments.plotting import csv_numbers
from rainbow_keras.experiments.text_files import CURVE_LIMIT_MB, read_text
from rainbow_keras.files import PathLike
from rainbow_keras.formats import episode_log

AXES = {"episode": "episode", "step": "step", "frame": "frame", "time": "wall time (s)"}
ANY_AXIS = "x"  # a column whose file does not say what it counts

# What a header may call each column. The first match wins.
_COLUMN_NAMES = {
    "length": r"^l$|length|(^|[\W_])len($|[\W_])|episode.?steps",
    "score": r"score|スコア|得点|점수",
    "reward": r"^[ry]$|reward|return|^value$|報酬|보상",
    "step": r"step|ステップ|스텝",
    "frame": r"frame|フレーム|프레임",
    "time": r"^t$|^seconds|time|時間|시간",
    "episode": r"episod|エピソード|에피소드",
    ANY_AXIS: r"^x$",
}
_SECONDS = {"ms": 1e-3, "s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3_600}
_COUNTS = {"k|thousands?": 1e3, "m|millions?": 1e6}
_NAME_THEM = "Name the two columns with --columns X Y"

Columns = Sequence[str] | None  # the names of x and y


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
    try:
        rows = np.array([row[: episode_log.NB_REQUIRED] for row in episode_log.read(path)], float)
    except ValueError as error:
        raise ValueError(f"Cannot read the episodes in {path}: {error}") from None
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


def read_points(
    path: PathLike, x: str, y: str, columns: Columns = None
) -> tuple[np.ndarray, np.ndarray]:
    """A digitised CSV, a keras-rl `FileLogger` JSON or a Stable-Baselines3 monitor.csv."""
    text = read_text(path, CURVE_LIMIT_MB)
    try:
        is_json = text.lstrip().startswith(("{", "["))
        if is_json:
            curve = from_logs(json.loads(text))
        elif columns:
            curve = _from_named(csv_numbers.parse(text, columns), x)
        else:
            curve = _from_table(csv_numbers.parse(text), x)
        xs, ys = curve.points(x, y)
        if not len(xs):
            raise ValueError("it has no points")
    except ValueError as error:
        raise ValueError(f"Cannot read a curve from {path}: {error}.") from None
    if nb_missing := len(curve.score) - len(xs):
        warnings.warn(f"{path}: left out {nb_missing} points that lack a value.", stacklevel=2)
    return xs, ys


def _from_named(table: csv_numbers.Table, x: str) -> Curve:
    xs, ys = table.values.T
    return Curve({x: _in_plain_units(table.names[0], x, xs, may_be_unknown=True)}, ys, ys)


def _in_plain_units(name: str, axis: str, values: np.ndarray, may_be_unknown: bool) -> np.ndarray:
    """Seconds from the start, or a plain count, whatever unit the header adds."""
    units = _SECONDS | {"days?": 86_400} if axis == "time" else _COUNTS
    words = re.findall(r"[a-z]+", name)[1:]
    factors = [factor for unit, factor in units.items() for w in words if re.fullmatch(unit, w)]
    if not factors and not may_be_unknown and re.search(r"[(\[]", name):
        raise ValueError(f"the unit in {name!r} is unknown. {_NAME_THEM}, to plot it as it is")
    values = values * (factors[-1] if factors else 1)
    is_a_date = axis == "time" and np.nanmin(values) > 1e9  # seconds since 1970
    return values - np.nanmin(values) if is_a_date else values


def _from_table(table: csv_numbers.Table, x: str) -> Curve:
    if not any(table.names) and table.values[0].tolist() == [0, 1]:
        raise ValueError(
            "its first row, 0,1, could be a point or pandas's header. Add a header such as "
            "episode,reward for the one, or pass --columns 0 1 for the other"
        )
    columns: dict[str, np.ndarray] = {}
    unknown = []
    for name, values in zip(table.names, table.values.T, strict=True):
        role = next((role for role, word in _COLUMN_NAMES.items() if re.search(word, name)), None)
        if role is None:
            unknown.append(values)
        elif role == "length" and re.search("mean|avg|average", name):
            continue  # each row is then a summary of many episodes
        elif role in AXES and role not in columns:
            columns[role] = _in_plain_units(name, role, values, may_be_unknown=role != x)
        elif role not in columns:
            columns[role] = values
        elif role in ("score", "reward") or (
            role == x and not np.array_equal(columns[role], values, equal_nan=True)
        ):
            raise ValueError(f"it has more than one {role} column. {_NAME_THEM}")
    if x == "step" and {"episode", "step"} <= columns.keys():
        totals = columns["step"][np.argsort(columns["episode"], kind="stable")]
        if (np.diff(totals) <= 0).any():
            raise ValueError(
                "its steps do not rise, so they may be the episodes' lengths. If so, call that "
                "column length. If not, use --columns X Y"
            )

    if not {"score", "reward"} & columns.keys():
        if not unknown:
            raise ValueError("it has no column of rewards or scores")
        if len(table.names) > 2:
            raise ValueError(
                f"it is not clear which of its {len(table.names)} columns to plot. {_NAME_THEM}. "
                "If its numbers have decimal commas, separate the columns with semicolons"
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
