"""A time limit that is reported as a termination, which teaches values that depend on the time."""

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.statistics import held_out_error, squared_distances
from rainbow_keras.diagnosis.steps import Steps

# Both count episodes of the full length.
_FEWEST_EPISODES = 12
_FEWEST_KEPT = 6
_EARLY = 0.75  # of that length. A clock that tells these steps from the last one is good enough.
_MOST_COMPARED = 100


def as_termination(run: Evidence) -> str | None:
    endings = run.record.endings
    limit = max(length for length, _ in endings)
    nb_terminated = endings[limit, True]
    # Natural ends thin out towards the longest episode. A limit piles them up.
    are_piled_up = nb_terminated >= max(_FEWEST_EPISODES, 3 * endings[limit - 1, True])
    if not are_piled_up or endings[limit, False]:
        return None
    can_count = run.agent_remembers or run.settings.window_length >= limit
    # In a bandit, the time left adds the same to every action's value, which does no harm.
    if can_count or run.is_bandit or _may_show_time(run.steps, limit):
        return None
    return (
        f"All {nb_terminated:,} episodes that lasted {limit * run.settings.action_interval:,} "
        "steps terminated there, which looks like a time limit that the observation does not show. "
        "Report it as truncated and not as terminated, or put the time left in the observation."
    )


def _may_show_time(steps: Steps, limit: int) -> bool:
    last = steps.frame_index[steps.time == limit - 1]
    early = steps.frame_index[steps.time < _EARLY * (limit - 1)]
    if len(last) < _FEWEST_KEPT:
        return True
    return (
        _one_entry_separates(steps.entries[last], steps.entries[early])
        or _a_sum_gives_the_time(steps)
        or _lie_apart(steps.features[last], steps.features[early])
    )


def _one_entry_separates(last: np.ndarray, early: np.ndarray) -> bool:
    is_above = last.min(axis=0) > early.max(axis=0)
    is_below = last.max(axis=0) < early.min(axis=0)
    return bool((is_above | is_below).any())


def _a_sum_gives_the_time(steps: Steps) -> bool:
    """The number of pieces on a board does, for example."""
    features = steps.features[steps.frame_index]
    error = held_out_error(features, steps.time, steps.segment % 2 == 0)
    return bool(error < 0.05 * steps.time.var())


def _lie_apart(last: np.ndarray, early: np.ndarray) -> bool:
    """Whether most of the last observations are more like each other than like the early ones."""
    last = last[:: 1 + len(last) // _MOST_COMPARED]
    to_last = np.sort(squared_distances(last, last))[:, 1]  # column 0 is the distance to itself
    to_early = squared_distances(last, early).min(axis=1)
    return bool(np.mean(to_last + 1e-9 < to_early) > 0.5)
