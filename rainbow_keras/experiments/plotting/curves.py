"""Learning curves, and reading them from our own logs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rainbow_keras.formats import episode_log

# What x can count, with the label of its axis.
AXES = {"episode": "episode", "step": "step", "frame": "frame", "time": "wall time (s)"}


class Points(NamedTuple):
    """One seed's line in a plot, in order of x."""

    x: np.ndarray
    y: np.ndarray
    episodes: np.ndarray | None = None  # the number of each point's episode, where that is known


Groups = dict[str, list[Points]]  # the seeds of each curve, by its label


class Curve(NamedTuple):
    """A run's scores (the env's own) and rewards (processed), against each of AXES."""

    axes: dict[str, np.ndarray]
    score: np.ndarray
    reward: np.ndarray
    is_by_steps: bool = False  # whether each value is an interval's, and not an episode's

    def points(self, x: str, y: str) -> Points:
        """Leaves out any episode whose cell in the log is empty."""
        values = self.score if y == "score" else self.reward
        is_known = ~np.isnan(values)
        return Points(self.axes[x][is_known], values[is_known], np.flatnonzero(is_known))


def read_episodes(path: Path, frames_per_step: float = 1) -> Curve:
    """A run's own episodes.csv, even while it is being written."""
    return _as_curve(episode_log.read(path, only_to_look=True), frames_per_step)


def read_curve(path: Path, frames_per_step: float = 1) -> Curve:
    """A run's episodes, or the intervals of steps in the file beside them if none has ended."""
    episodes = read_episodes(path, frames_per_step)
    intervals = [] if len(episodes.score) else episode_log.read_intervals(path, only_to_look=True)
    if not intervals:
        return episodes
    return _as_curve(intervals, frames_per_step)._replace(is_by_steps=True)


def _as_curve(rows: list[episode_log.Row], frames_per_step: float) -> Curve:
    def column(name: str) -> np.ndarray:
        return np.array([episode_log.number(row, name) for row in rows])

    steps = column("nb_steps")
    axes = {
        "episode": column("episode"),
        "step": steps,
        "frame": steps * frames_per_step,
        "time": column("seconds"),
    }
    return Curve(axes, column("episode_score"), column("episode_reward"))


def from_logs(logs: Mapping[str, Sequence[float]], x: str, y: str) -> Points:
    """From `history.history`, or the same lists as keras-rl's `FileLogger` saves them."""
    key = f"episode_{y}" if f"episode_{y}" in logs else "episode_reward"
    values = np.array(logs.get(key, []), float)
    axes = {
        "episode": np.arange(len(values), dtype=float),
        "step": np.array(logs.get("nb_steps", []), float),
        "time": np.cumsum(logs.get("duration", []), dtype=float),
    }
    if not len(values) or len(axes.get(x, [])) != len(values):
        raise ValueError(f"The log has no episode_reward, or no {x} for each one. Try --x episode")
    return Points(axes[x], values, axes["episode"])
