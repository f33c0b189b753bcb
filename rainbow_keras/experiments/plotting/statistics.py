"""Summaries over seeds, as Agarwal et al. (2021) recommend for reinforcement learning."""

import numpy as np

_RESAMPLES = 2_000


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis, the mean without the lowest and highest quarter (rounded down)."""
    size = values.shape[-1]
    return np.sort(values, axis=-1)[..., size // 4 : size - size // 4].mean(axis=-1)


def bootstrap_interval(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% percentile interval of the interquartile mean, resampling the last axis."""
    size = values.shape[-1]
    picks = np.random.default_rng(0).integers(size, size=(_RESAMPLES, size))
    # One row is resampled at a time. With thousands of seeds, all at once would take gigabytes.
    means = np.empty((*values.shape[:-1], _RESAMPLES))
    for row in np.ndindex(values.shape[:-1]):
        means[row] = interquartile_mean(values[row][picks])
    low, high = np.percentile(means, [2.5, 97.5], axis=-1)
    return low, high


def moving_average(
    values: np.ndarray, window: int, episodes: np.ndarray | None = None
) -> np.ndarray:
    """The mean of the values of the last `window` episodes, or of all so far near the start.

    `episodes` numbers the values, in rising order. By default there is a value for each episode.
    """
    if episodes is None:
        episodes = np.arange(len(values))
    totals = np.concatenate([[0.0], np.cumsum(values)])
    ends = np.arange(1, len(values) + 1)
    starts = np.searchsorted(episodes, episodes - window, side="right")
    return (totals[ends] - totals[starts]) / (ends - starts)
