"""Rewards that give nothing to learn from."""

from rainbow_keras.diagnosis.evidence import Evidence

_ENOUGH_EPISODES, _ENOUGH_STEPS = 60, 30_000  # either, to have had a chance of a rare reward


def no_reward(run: Evidence) -> str | None:
    if run.record.rewards != (0, 0) or not _has_searched(run):
        return None
    return (
        f"Every reward in {run.nb_steps:,} steps was 0, so there was nothing to learn. Check by "
        "hand that a reward can be reached; if it is only rare, train longer or reward progress."
    )


def constant_reward(run: Evidence) -> str | None:
    (low, high), lengths = run.record.rewards, set(run.log["nb_episode_steps"])
    if low != high or not low or len(lengths) > 1 or not _has_searched(run):
        return None
    length = f"every episode took {min(lengths):,} steps" if lengths else "no episode ended"
    return (
        f"Every reward was {low:g} and {length}, so no action looked better than another. Check "
        "by hand that the goal can be reached; if it is only rare, train longer or reward progress."
    )


def _has_searched(run: Evidence) -> bool:
    """An agent that began as an expert may also see nothing but one reward."""
    is_long = len(run.log["nb_steps"]) >= _ENOUGH_EPISODES or run.nb_steps >= _ENOUGH_STEPS
    return is_long and run.warm_up_end is not None
