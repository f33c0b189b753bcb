"""Learning curves: from our own logs, and from the files that users compare them with."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rainbow_keras.experiments.text_files import CURVE_LIMIT_MB, read_text
from rainbow_keras.formats import episode_log

AXES = {"episode": "episode", "step": "step", "frame": "frame", "time": "wall time (s)"}

# The headers that we know. An x counts whatever the plot does; r, l and t are Stable-Baselines3's.
_ROLES = {name: role for role in (*AXES, "reward", "score", "seed") for name in (role, f"{role}s")}
_ROLES |= {"nb_steps": "step", "episode_reward": "reward", "episode_score": "score"}
_ROLES |= {"seconds": "time", "x": "x", "y": "reward"}
_MONITOR = {"r": "reward", "l": "length", "t": "time"}

Columns = Sequence[str] | None  # the names of x and y
Points = tuple[np.ndarray, np.ndarray]


class Curve(NamedTuple):
    """Scores (raw) and rewards (processed) against each of AXES."""

    axes: dict[str, np.ndarray]
    score: np.ndarray
    reward: np.ndarray


def read_episodes(path: Path, frames_per_step: float = 1) -> Curve:
    """A run's own episodes.csv, even while it is being written."""
    rows = [row[: episode_log.NB_REQUIRED] for row in episode_log.read(path, only_to_look=True)]
    episode, step, _, reward, score, seconds = np.array(rows, float).reshape(-1, 6).T
    axes = {"episode": episode, "step": step, "frame": step * frames_per_step, "time": seconds}
    return Curve(axes, score, reward)


def from_logs(logs: Mapping[str, Any], x: str, y: str) -> Points:
    """From `history.history`, or the same lists as keras-rl's `FileLogger` saves them."""
    ys = np.array(logs.get(f"episode_{y}", logs.get("episode_reward", [])), float)
    axes = {"episode": range(len(ys)), "step": logs.get("nb_steps", [])}
    axes["time"] = np.cumsum(logs.get("duration", []))
    if not len(ys) or len(axes.get(x, [])) != len(ys):
        raise ValueError(f"The log has no episode_reward, or no {x} for each one. Try --x episode")
    return np.array(axes[x], float), ys


def read_seeds(path: Path, x: str, y: str, columns: Columns = None) -> list[Points]:
    """Each seed's finite points in order of x, from a CSV or a keras-rl `FileLogger` JSON."""
    text = read_text(path, CURVE_LIMIT_MB, must_be_utf8=False).replace("\N{MINUS SIGN}", "-")
    try:
        if text.lstrip().startswith("{"):
            xs, ys = from_logs(json.loads(text), x, y)
            points = np.column_stack([np.zeros(len(xs)), xs, ys])
        else:
            points = np.column_stack(_from_csv(text, x, y, columns))
        kept = points[np.isfinite(points).all(axis=1)]
        if not len(kept):
            raise ValueError("it has no points")
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot read a curve from {path}: {error}.") from None
    if nb_missing := len(points) - len(kept):
        warnings.warn(f"{path}: left out {nb_missing} points that lack a value.", stacklevel=2)
    seeds, xs, ys = kept[np.argsort(kept[:, 1], kind="stable")].T
    return [(xs[seeds == seed], ys[seeds == seed]) for seed in np.unique(seeds)]


def _from_csv(text: str, x: str, y: str, columns: Columns) -> tuple[np.ndarray, ...]:
    """Each row's seed, x and y."""
    from rainbow_keras.experiments.plotting import csv_table  # pandas is slow to load

    rows = csv_table.read(text)
    names = list(rows.columns)
    roles = _roles(names, columns)
    per_episode = len(names) == 1 or "length" in roles
    x_role = "length" if x == "step" and per_episode else x if x in roles else "x"
    y_role = y if y in roles else "score" if "score" in roles else "reward"
    wanted = [y_role] if x == "episode" and per_episode else [y_role, x_role]
    if any(roles.count(role) != 1 for role in wanted):
        raise ValueError(
            f"it is not clear which of its columns, {names}, are the {x} and the {y}. Name them "
            "with --columns X Y, choose another --x, or give it a header such as episode,reward"
        )
    wanted += ["seed"] if "seed" in roles else []
    values = csv_table.numbers(rows.iloc[:, [roles.index(role) for role in wanted]])
    found, count = dict(zip(wanted, values.T, strict=True)), np.arange(len(values))
    seeds, xs = found.get("seed", 0 * count), found.get(x_role, count)
    if x_role == "step" and "episode" in roles and _falls_and_rises(xs, seeds):
        raise ValueError("its steps may be each episode's length. If not, use --columns X Y")
    return seeds, np.nancumsum(xs) if x_role == "length" else xs, found[y_role]


def _roles(names: list[str], columns: Columns) -> list[str | None]:
    if columns:
        known = {"seed": "seed", columns[0].lower(): "x", columns[1].lower(): "reward"}
        return [known.get(name) for name in names]
    unreadable = [name for name in names if "\N{REPLACEMENT CHARACTER}" in name]
    if len(names) <= 2 and (unreadable or not any(names)):
        if unreadable:
            warnings.warn("A curve's header is not UTF-8, so it is read as x, y.", stacklevel=2)
        by_place = zip(names, ["x", "y"][-len(names) :], strict=True)
        names = [place if name in ("", *unreadable) else name for name, place in by_place]
    return [(_MONITOR if _MONITOR.keys() <= set(names) else _ROLES).get(name) for name in names]


def _falls_and_rises(steps: np.ndarray, seeds: np.ndarray) -> bool:
    changes = np.diff(steps)[np.diff(seeds) == 0]
    return bool((changes <= 0).any() and (changes >= 0).any())
