"""A trial: one choice of settings, and how its run went. Its run folder is its only record."""

import math
from pathlib import Path
from typing import NamedTuple

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.type_aliases import Settings

MAX_TRIALS = 10_000
# Where each window starts and ends, as shares of a trial's steps. It may be pruned after each.
_PRUNING_WINDOWS = ((0.3, 0.5), (0.55, 0.75))


class Trial(NamedTuple):
    number: int  # trial 0 has the defaults
    settings: Settings  # only those that are searched
    score: float | None = None  # in its test; None if it was pruned or it failed
    window_scores: tuple[float, ...] = ()  # its mean training score in each window, or NaN
    failure: str | None = None


def pruning_windows(nb_steps: int) -> list[tuple[int, int]]:
    """The steps at which each window starts and ends, in a trial of `nb_steps`."""
    return [(round(start * nb_steps), round(end * nb_steps)) for start, end in _PRUNING_WINDOWS]


def with_scores(trial: Trial, run: Path) -> Trial:
    """The trial with the scores of its run, which has finished or was pruned."""
    folder = RunFolder(run)
    summary = folder.read_summary()
    episodes = read_episodes(folder.episodes)
    last_steps = episodes.axes["step"]
    window_scores = []
    for start, end in pruning_windows(folder.recipe().steps):
        scores = episodes.score[(start < last_steps) & (last_steps <= end)]
        has_score = len(scores) > 0 and summary["steps"] > end
        window_scores.append(scores.mean() if has_score else math.nan)
    return trial._replace(score=summary["test"].get("mean"), window_scores=tuple(window_scores))
