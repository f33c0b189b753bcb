"""Finding the curve in a CSV: which of its columns are x, y and the seed."""

import warnings
from collections.abc import Sequence

import numpy as np

from rainbow_keras.experiments.plotting import csv_table
from rainbow_keras.experiments.plotting.curves import AXES, Points

# What a column holds, by its name. An "x" counts whatever the plot's axis does.
_MEANINGS = {
    **{name: name for name in (*AXES, "reward", "score", "seed")},
    **{f"{name}s": name for name in (*AXES, "reward", "score", "seed")},
    "x": "x",
    "y": "reward",
    # These are from our own logs.
    "nb_steps": "step",
    "episode_reward": "reward",
    "episode_score": "score",
    "seconds": "time",
}
_MONITOR = {"r": "reward", "l": "length", "t": "time"}  # Stable-Baselines3's monitor.csv


def read(text: str, x: str, y: str, columns: Sequence[str] | None) -> tuple[np.ndarray, Points]:
    """Each row's seed, and its point. Both are in the file's order, with NaN for an empty cell."""
    table = csv_table.read(text)
    meanings = _meanings(table.names, columns)
    has_row_per_episode = len(meanings) == 1 or "length" in meanings
    x_meaning = _x_meaning(meanings, x, has_row_per_episode)
    y_meaning = next((each for each in (y, "score") if each in meanings), "reward")
    wanted = [y_meaning] if x_meaning is None else [y_meaning, x_meaning]
    if any(meanings.count(meaning) != 1 for meaning in wanted):
        raise ValueError(
            f"it is not clear which of its columns, {table.names}, are the {x} and the {y}. Name "
            "them with --columns X Y, choose another --x, or give it a header such as "
            "episode,reward"
        )
    if "seed" in meanings:
        wanted.append("seed")
    values = table.numbers([meanings.index(meaning) for meaning in wanted])
    found = dict(zip(wanted, values.T, strict=True))

    seeds = found.get("seed", np.zeros(len(values)))
    if x_meaning is None:
        xs = np.arange(len(values), dtype=float)
    elif x_meaning == "length":
        xs = np.nancumsum(found["length"])
    else:
        xs = found[x_meaning]
    if x_meaning == "step" and "episode" in meanings and _falls_and_rises(xs, seeds):
        raise ValueError("its steps may be each episode's length. If not, use --columns X Y")
    return seeds, Points(xs, found[y_meaning])


def _x_meaning(meanings: list[str | None], x: str, has_row_per_episode: bool) -> str | None:
    """The meaning of the column that gives x, or None if x is the number of the row."""
    if has_row_per_episode and x == "episode":
        return None
    if has_row_per_episode and x == "step":
        return "length"
    return x if x in meanings else "x"


def _meanings(names: list[str], columns: Sequence[str] | None) -> list[str | None]:
    """What each column holds, or None where we do not know."""
    if columns:
        x_name, y_name = columns
        named = {"seed": "seed", x_name.lower(): "x", y_name.lower(): "reward"}
        return [named.get(name) for name in names]
    if _MONITOR.keys() <= set(names):
        return [_MONITOR.get(name) for name in names]
    return [_MEANINGS.get(name) for name in _named_by_place(names)]


def _named_by_place(names: list[str]) -> list[str]:
    """Two columns without readable names are x and y, and a single one is y."""
    garbled = [name for name in names if "\N{REPLACEMENT CHARACTER}" in name]
    if len(names) > 2 or (any(names) and not garbled):
        return names
    if garbled:
        warnings.warn("A curve's header is not UTF-8, so it is read as x, y.", stacklevel=2)
    usual_names = ["x", "y"] if len(names) == 2 else ["y"]
    pairs = zip(names, usual_names, strict=True)
    return [usual if name in ("", *garbled) else name for name, usual in pairs]


def _falls_and_rises(steps: np.ndarray, seeds: np.ndarray) -> bool:
    changes = np.diff(steps)[np.diff(seeds) == 0]
    return bool((changes <= 0).any() and (changes >= 0).any())
