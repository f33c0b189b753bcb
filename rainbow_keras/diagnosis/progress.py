"""What the scores say: no gain over random play, or a gain that was lost."""

from typing import NamedTuple

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.record import BLOCK_STEPS
from rainbow_keras.diagnosis.statistics import standard_error

_FEWEST_AT_START = 3  # scores
_FEWEST_IN_A_PERIOD = 10  # scores
_FEWEST_PERIODS = 3
_PERIOD = 0.1  # of the run
_NEARLY_RANDOM = 0.05  # of the run


class _Scores(NamedTuple):
    """The total rewards of the episodes, or of blocks of steps if no episode ended."""

    rewards: np.ndarray
    ends: np.ndarray  # as shares of the run
    unit: str


def collapse(run: Evidence) -> str | None:
    scores = _scores(run)
    periods = _periods(run, scores)
    if len(periods) < _FEWEST_PERIODS:
        return None
    best_period = max(periods, key=lambda period: scores.rewards[period].mean())
    best = scores.rewards[best_period]
    last = scores.rewards[periods[-1]]
    start = _random_play(run, scores)
    if len(start) and not _is_better(best, start):
        return None
    gain = best.mean() - start.mean() if len(start) else abs(best.mean())
    drop = best.mean() - last.mean()
    if drop <= max(gain / 2, 5 * float(standard_error(best, last))):
        return None
    # Scores also fall when the task gets harder.
    halfway = best.mean() - drop / 2
    good_periods = [period for period in periods if scores.rewards[period].mean() > halfway]
    fallen_after = scores.ends[good_periods[-1]][-1]
    if run.task_changed(before=scores.ends[best_period][-1], after=fallen_after):
        return None
    return (
        f"The mean reward of {scores.unit} reached {best.mean():.4g} and then fell to "
        f"{last.mean():.4g}, with no sign that the task had changed. If it had not, training was "
        "unstable: lower learning_rate or raise memory_max_size, and keep the best agent with "
        "Evaluation(best_path=...)."
    ) + run.advice_if_endless()


def no_progress(run: Evidence) -> str | None:
    scores = _scores(run)
    periods = _periods(run, scores)
    start = _random_play(run, scores)
    if len(periods) < _FEWEST_PERIODS or not len(start):
        return None
    last = scores.rewards[periods[-1]]
    # Where random play is nearly perfect, there is little to gain.
    room = scores.rewards.max() - start.mean()
    if _is_better(last, start) or last.mean() - start.mean() > room / 2:
        return None
    # Random play's score on an easier task is no measure.
    if run.task_changed(after=scores.ends[periods[-1]][0]):
        return None
    return (
        f"The mean reward of {scores.unit} ended at {last.mean():.4g}, which is no clear gain on "
        f"the {start.mean():.4g} of the nearly random play at the start. Check that the "
        "observation shows all that the reward depends on, such as the goal; if it does, train "
        "for longer."
    ) + run.advice_if_endless()


def _scores(run: Evidence) -> _Scores:
    if run.never_ends and not run.has_opponent:
        rewards = np.array(run.record.block_rewards, float)
        ends = BLOCK_STEPS * np.arange(1, len(rewards) + 1) / run.record.nb_steps
        return _Scores(rewards, ends, f"{BLOCK_STEPS} steps")
    rewards = np.array(run.log["episode_reward"], float)
    ends = np.array(run.log["nb_steps"]) / run.nb_steps
    has_score = ~np.isnan(rewards)  # a game against itself has none
    return _Scores(rewards[has_score], ends[has_score], "an episode")


def _periods(run: Evidence, scores: _Scores) -> list[slice]:
    """Splits the scores into parts of the run, from its end, so that the last part is full."""
    if not run.has_settled:
        return []
    periods: list[slice] = []
    stop = len(scores.ends)
    while stop >= _FEWEST_IN_A_PERIOD:
        first = int(np.searchsorted(scores.ends, scores.ends[stop - 1] - _PERIOD))
        first = min(first, stop - _FEWEST_IN_A_PERIOD)
        periods.insert(0, slice(first, stop))
        stop = first
    return periods


def _random_play(run: Evidence, scores: _Scores) -> np.ndarray:
    """Its scores, if there are enough. Where they are few, the next ones are nearly random too."""
    if run.nb_random_steps is None:
        return np.array([])
    nb_random = int(np.sum(scores.ends <= run.nb_random_steps / run.nb_steps))
    nb_nearly_random = int(np.sum(scores.ends <= _NEARLY_RANDOM))
    count = max(nb_random, min(nb_nearly_random, _FEWEST_IN_A_PERIOD))
    return scores.rewards[:count] if count >= _FEWEST_AT_START else np.array([])


def _is_better(later: np.ndarray, start: np.ndarray) -> bool:
    """By the means, or by most pairs of scores, which one disaster cannot upset."""
    margin = 2.5 if len(later) >= 30 else 1  # few scores get the benefit of the doubt
    if later.mean() - start.mean() > margin * standard_error(later, start):
        return True
    ordered = np.sort(start)
    nb_beaten = ordered.searchsorted(later, "left")
    nb_beaten_or_tied = ordered.searchsorted(later, "right")
    share_won = np.mean([nb_beaten, nb_beaten_or_tied]) / len(start)  # a tie counts as half
    return bool(share_won >= 0.8)
