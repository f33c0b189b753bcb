"""Median pruning: a trial goes on only while it does as well as half of the earlier ones."""

import math
import statistics

from rainbow_keras.experiments.tuning.trials import Trial, pruning_windows

_MIN_SCORES = 4  # a median of fewer would be mostly luck


def median_thresholds(trials: list[Trial], nb_steps: int) -> list[list[float]]:
    """For each window with enough scores: its start, its end, and the score that a trial needs."""
    thresholds = []
    for index, (start, end) in enumerate(pruning_windows(nb_steps)):
        scores = [trial.window_scores[index] for trial in trials if trial.window_scores]
        scores = [score for score in scores if not math.isnan(score)]
        if len(scores) >= _MIN_SCORES:
            thresholds.append([start, end, float(statistics.median(scores))])
    return thresholds
