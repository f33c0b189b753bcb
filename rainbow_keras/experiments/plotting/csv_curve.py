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
    "reward_per_1000_steps": "reward",
    "score_per_1000_steps": "score",
    "seconds": "time",
}
_MONITOR = {"r": "reward", "l": "length", "t": "time"}  # Stable-Baselines3's monitor.csv


def read(text: str, x: str, y: str, columns: Sequence[str] | None) -> tuple[np.ndarray, Points]:
    """Each row's seed, and its point. Both are in the file's order, with NaN for an empty cell."""
    table = csv_table.read(text)
    meanings = _meanings(table, columns)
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
    wanted += [each for each in ("seed", "episode") if each in meanings and each not in wanted]
    values = table.numbers([meanings.index(meaning) for meaning in wanted])
    found = dict(zip(wanted, values.T, strict=True))

    row_numbers = np.arange(len(values), dtype=float)
    if x_meaning is None:
        xs = row_numbers
    elif x_meaning == "length":
        xs = np.nancumsum(found["length"])
    else:
        xs = found[x_meaning]

    episodes: np.ndarray | None
    if x == "episode":
        episodes = xs
    elif has_row_per_episode:
        episodes = row_numbers
    else:
        episodes = found.get("episode")

    seeds = found.get("seed", np.zeros(len(values)))
    points = Points(xs, found[y_meaning], episodes)
    if x_meaning in ("step", "frame", "time"):
        _require_totals(table.names[meanings.index(x_meaning)], x, points, seeds)
    return seeds, points


def _x_meaning(meanings: list[str | None], x: str, has_row_per_episode: bool) -> str | None:
    """The meaning of the column that gives x, or None if x is the number of the row."""
    if has_row_per_episode and x == "episode":
        return None
    if has_row_per_episode and x == "step":
        return "length"
    return x if x in meanings else "x"


def _meanings(table: csv_table.Table, columns: Sequence[str] | None) -> list[str | None]:
    """What each column holds, or None where we do not know."""
    names = table.names
    if columns:
        x_name, y_name = columns
        named = {"seed": "seed", x_name.lower(): "x", y_name.lower(): "reward"}
        return [named.get(name) for name in names]
    if _MONITOR.keys() <= set(names):
        return [_MONITOR.get(name) for name in names]
    if len(names) <= 2:
        names = _complete_names(table)
    return [_MEANINGS.get(name) for name in names]


def _complete_names(table: csv_table.Table) -> list[str]:
    """Two columns without readable names are x and y, and a single one is y."""
    names = list(table.names)
    garbled = [name for name in names if "\N{REPLACEMENT CHARACTER}" in name]
    if garbled:
        warnings.warn("A curve's header is not UTF-8, so it is read as x, y.", stacklevel=2)
    if garbled or not any(names):
        usual_names = ["x", "y"] if len(names) == 2 else ["y"]
        pairs = zip(names, usual_names, strict=True)
        return [usual if name in ("", *garbled) else name for name, usual in pairs]
    # pandas saves a Series as its index, under no name, and its values, under "0" if it has none.
    if names[-1] == "0":
        names[-1] = "y"
    if names[0] == "":
        counts_rows = np.all(np.diff(table.numbers([0])[:, 0]) == 1)
        names[0] = "episode" if counts_rows else "x"
    return names


def _require_totals(name: str, x: str, points: Points, seeds: np.ndarray) -> None:
    """Raises if the x column, `name`, may hold each episode's own length and not a running total.

    A total rises from one episode to the next. Only a rounded time may also stand still.
    """
    if points.episodes is not None:
        order = np.lexsort((points.x, points.episodes, seeds))
    elif name.endswith("s"):  # "steps" may well be lengths, whereas "step" is a place in the run
        order = np.argsort(seeds, kind="stable")
    else:
        return
    order = order[np.isfinite(points.x[order])]
    is_same_seed = np.diff(seeds[order]) == 0
    changes = np.diff(points.x[order])[is_same_seed]
    if not len(changes):
        return
    rises = changes.min() > 0 or (x == "time" and changes.min() == 0 and changes.max() > 0)
    # Where each step pays 1, as in CartPole, lengths equal the scores, even if they do rise.
    if not rises or np.array_equal(points.x, points.y):
        raise ValueError(
            f"its column {name!r} may be each episode's length, and not a running total. If so, "
            "use --x episode, or add the lengths up. If not, use --columns X Y"
        )
