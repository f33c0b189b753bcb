"""Whether a lead in scores is more than luck, by a permutation test.

If the settings made no difference, any score could as well have come from any of them. So the
scores are dealt out at random, many times, to see how often luck alone gives such a lead.
"""

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
_NB_SHUFFLES = 20_000


def p_value(winner: list[float], defaults: list[float]) -> float:
    """How often the winner leads by as much when the same scores are dealt out at random."""
    scores = np.tile([*winner, *defaults], (_NB_SHUFFLES, 1))
    shuffled = np.random.default_rng(0).permuted(scores, axis=1)
    shuffled_means = shuffled[:, : len(winner)].mean(axis=1)
    rounding_error = 1e-9 * np.abs(scores).max()
    return float(np.mean(shuffled_means >= np.mean(winner) - rounding_error))


def judge_lead(chance: float) -> str:
    """In words, whether a lead with this p-value is more than luck."""
    odds = f"luck gives such a lead {chance:.1%} of the time"
    if chance <= SIGNIFICANCE_LEVEL:
        return f"It is better: {odds}."
    return f"It may be no better: {odds}. More --seeds would tell."
