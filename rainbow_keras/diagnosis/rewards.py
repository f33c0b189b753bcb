"""Rewards that give nothing to learn from."""

from rainbow_keras.diagnosis.evidence import Evidence


def no_reward(run: Evidence) -> str | None:
    if run.record.reward_range != (0, 0) or not _has_searched(run):
        return None
    return (
        f"Every reward in {run.nb_steps:,} steps was 0, so there was nothing to learn. Check by "
        f"hand that a reward can be reached; {_if_rare(run)}"
    ) + run.advice_if_endless()


def constant_reward(run: Evidence) -> str | None:
    lowest, highest = run.record.reward_range
    lengths = set(run.log["nb_episode_steps"])
    # Where the lengths differ, even a constant reward makes some episodes better than others.
    if lowest != highest or lowest == 0 or len(lengths) > 1 or not _has_searched(run):
        return None
    same_length = f" and every episode took {min(lengths):,} steps" if lengths else ""
    return (
        f"Every reward was {lowest:g}{same_length}, so no action looked better than another. Check "
        f"by hand that the goal can be reached; {_if_rare(run)}"
    ) + run.advice_if_endless()


def _if_rare(run: Evidence) -> str:
    if run.settings.enable_deep_exploration or run.settings.enable_recurrence:
        return "if it is only rare, train longer or reward progress."
    return "if it is only rare, set enable_deep_exploration=True, or reward progress."


def _has_searched(run: Evidence) -> bool:
    """An agent that began as an expert may also see nothing but one reward."""
    if run.nb_random_steps is None:
        return False
    return run.is_long or (run.never_ends and run.has_settled)
