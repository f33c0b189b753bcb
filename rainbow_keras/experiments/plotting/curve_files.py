"""Reading the files that users compare their curves with: a CSV, or keras-rl's JSON log."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rainbow_keras.experiments.plotting.curves import Points, from_logs
from rainbow_keras.text_files import read_text

Columns = Sequence[str] | None  # the names of x and y, if the user gave them

_LIMIT_MB = 100


def read_seeds(path: Path, x: str, y: str, columns: Columns = None) -> list[Points]:
    """Each seed's points in order of x, without those that lack a value."""
    text = read_text(path, _LIMIT_MB, must_be_utf8=False).replace("\N{MINUS SIGN}", "-")
    try:
        if text.lstrip().startswith("{"):
            points = from_logs(json.loads(text), x, y)
            seeds = np.zeros(len(points.x))
        else:
            from rainbow_keras.experiments.plotting import csv_curve  # pandas is slow to load

            seeds, points = csv_curve.read(text, x, y, columns)
        is_whole = np.isfinite(seeds) & np.isfinite(points.x) & np.isfinite(points.y)
        if not is_whole.any():
            raise ValueError("it has no points")
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot read a curve from {path}: {error}.") from None
    nb_missing = np.count_nonzero(~is_whole)
    if nb_missing:
        warnings.warn(f"{path}: left out {nb_missing} points that lack a value.", stacklevel=2)
    rows = np.lexsort((points.x, seeds))  # by seed, and within each by x
    rows = rows[is_whole[rows]]
    starts_of_seeds = np.flatnonzero(np.diff(seeds[rows])) + 1
    return [_select(points, part) for part in np.split(rows, starts_of_seeds)]


def _select(points: Points, rows: np.ndarray) -> Points:
    """The points in these rows, which are one seed's, in order of x."""
    if points.episodes is None:
        return Points(points.x[rows], points.y[rows])
    episodes = points.episodes[rows]
    if not np.all(np.diff(episodes) >= 0):  # as when several envs each count their own
        episodes = np.arange(len(rows))
    return Points(points.x[rows], points.y[rows], episodes)
