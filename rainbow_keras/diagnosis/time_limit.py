"""A time limit that is reported as a termination, which teaches values that depend on the time."""

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence, Steps, distances, unexplained

_FEWEST_EPISODES, _FEWEST_KEPT = 12, 6  # of the full length
_EARLY = 0.75  # of that length. A clock that tells these steps from the last one is good enough.


def as_termination(run: Evidence) -> str | None:
    endings, settings = run.record.endings, run.settings
    limit = max(length for length, _ in endings)
    can_count = settings.enable_recurrence or settings.window_length >= limit
    # Natural ends thin out towards the longest episode. A limit piles them up.
    is_piled = endings[limit, True] >= max(_FEWEST_EPISODES, 3 * endings[limit - 1, True])
    if can_count or not is_piled or endings[limit, False] or _may_show_time(run.steps, limit):
        return None
    return (
        f"All {endings[limit, True]:,} episodes that lasted {limit * settings.action_interval:,} "
        "steps terminated there, which looks like a time limit that the observation does not show. "
        "Report it as truncated and not as terminated, or put the time left in the observation."
    )


def _may_show_time(steps: Steps, limit: int) -> bool:
    is_last, is_early = steps.time == limit - 1, steps.time < _EARLY * (limit - 1)
    if is_last.sum() < _FEWEST_KEPT:
        return True
    # In one entry alone
    last, early = steps.entries[steps.at[is_last]], steps.entries[steps.at[is_early]]
    if ((last.min(0) > early.max(0)) | (last.max(0) < early.min(0))).any():
        return True
    # In a sum of entries, such as the pieces on a board
    features = steps.features[steps.at]
    if unexplained(features, steps.time, steps.episode % 2 == 0) < 0.05 * steps.time.var():
        return True
    # In any other way: the last observations are more like each other than like the early ones
    last = features[is_last][:: 1 + is_last.sum() // 100]
    to_last = np.sort(distances(last, last))[:, 1]  # each is nearest to itself
    return np.mean(to_last + 1e-9 < distances(last, features[is_early]).min(axis=1)) > 0.5
