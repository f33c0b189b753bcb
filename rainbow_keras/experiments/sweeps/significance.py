"""Whether a lead in scores is more than luck, by a permutation test.

If the settings made no difference, any score could as well have come from any of them. So the
scores are dealt out at random, many times, to see how often luck alone gives such a lead.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
_NB_SHUFFLES = 20_000
_SHUFFLES_AT_ONCE = 1_000  # all at once would take gigabytes in a large sweep


def p_value(winner: list[float], defaults: list[float]) -> float:
    """How often luck gives such a lead to a winner that was chosen before these scores existed."""
    means = _shuffled_means([winner, defaults])
    lead = fmean(winner) - fmean(defaults)
    return _share_at_least(means[:, 0] - means[:, 1], lead)


def p_values_against_best(groups: Sequence[list[float]]) -> list[float]:
    """For each group, how often luck gives the lead that the best group has over it.

    The best group is chosen by these very scores, and some group is always ahead. So a shuffle
    counts if any group leads any other by as much, as in Tukey's range test.
    """
    means = _shuffled_means(groups)
    largest_leads = means.max(axis=1) - means.min(axis=1)
    best_mean = max(fmean(group) for group in groups)
    return [_share_at_least(largest_leads, best_mean - fmean(group)) for group in groups]


def judge_lead(chance: float) -> str:
    """In words, whether a lead with this p-value is more than luck."""
    odds = f"luck gives such a lead {chance:.1%} of the time"
    if chance <= SIGNIFICANCE_LEVEL:
        return f"It is better: {odds}."
    return f"It may be no better: {odds}. More --seeds would tell."


def _shuffled_means(groups: Sequence[list[float]]) -> np.ndarray:
    """The mean of each group in each shuffle, of shape (shuffles, groups)."""
    scores = np.tile(np.concatenate(groups), (_SHUFFLES_AT_ONCE, 1))
    sizes = np.array([len(group) for group in groups])
    starts = np.cumsum(sizes) - sizes
    generator = np.random.default_rng(0)
    sums = []
    for _ in range(_NB_SHUFFLES // _SHUFFLES_AT_ONCE):
        shuffled = generator.permuted(scores, axis=1)
        sums.append(np.add.reduceat(shuffled, starts, axis=1))
    return np.concatenate(sums) / sizes


def _share_at_least(shuffled_leads: np.ndarray, lead: float) -> float:
    rounding_error = 1e-9 * np.abs(shuffled_leads).max()
    return float(np.mean(shuffled_leads >= lead - rounding_error))
