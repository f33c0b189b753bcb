"""What the episodes' rewards say: no gain over the warm-up, or a gain that was lost."""

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence

_FEWEST_AT_START, _FEWEST_IN_A_STRETCH, _NB_STRETCHES = 3, 10, 10  # episodes; of the run


def collapse(run: Evidence) -> str | None:
    if len(stretches := _stretches(run)) < 3:
        return None
    best, last, start = max(stretches, key=np.mean), stretches[-1], _warm_up(run)
    drop = best.mean() - last.mean()
    gain = best.mean() - start.mean() if len(start) else abs(best.mean())
    has_gained = not len(start) or _is_better(best, start)
    if not has_gained or drop <= max(gain / 2, 5 * _standard_error(best, last)):
        return None
    return (
        f"The mean reward of an episode reached {best.mean():.4g} and then fell to "
        f"{last.mean():.4g}, so training was unstable. Lower learning_rate or raise "
        "memory_max_size, and keep the best agent with Evaluation(best_path=...)."
    )


def no_progress(run: Evidence) -> str | None:
    stretches, start = _stretches(run), _warm_up(run)
    if len(stretches) < 3 or not len(start) or _is_better(last := stretches[-1], start):
        return None
    # Where random play is nearly perfect, there is little to gain.
    if last.mean() - start.mean() > (max(run.log["episode_reward"]) - start.mean()) / 2:
        return None
    return (
        f"The last episodes' mean reward of {last.mean():.4g} is no clear gain on the "
        f"{start.mean():.4g} of the warm-up, before any learning. Check that the observation shows "
        "all that the reward depends on, such as the goal; if it does, train for longer."
    )


def _stretches(run: Evidence) -> list[np.ndarray]:
    """The episodes' rewards, for each part of the run that has enough of them."""
    rewards, ends = np.array(run.log["episode_reward"]), np.array(run.log["nb_steps"])
    stretches: list[np.ndarray] = []
    count = len(ends) if run.has_settled and not run.settings.enable_self_play else 0
    while count >= _FEWEST_IN_A_STRETCH:
        first = np.searchsorted(ends, ends[count - 1] - run.nb_steps / _NB_STRETCHES)
        first = min(first, count - _FEWEST_IN_A_STRETCH)
        stretches.insert(0, rewards[first:count])
        count = int(first)
    return stretches


def _warm_up(run: Evidence) -> np.ndarray:
    """Its episodes' rewards. Where those are few, the very next ones are still nearly random."""
    if run.warm_up_end is None:
        return np.array([])
    count, most = np.searchsorted(
        run.log["nb_steps"], [run.warm_up_end, run.nb_steps / 20], "right"
    )
    count = max(count, min(most, _FEWEST_IN_A_STRETCH))
    return np.array(run.log["episode_reward"][: count * (count >= _FEWEST_AT_START)])


def _is_better(later: np.ndarray, start: np.ndarray) -> bool:
    """By the means, or by most pairs of episodes, which one disaster cannot upset."""
    gain, ordered = later.mean() - start.mean(), np.sort(start)
    beaten = np.mean([ordered.searchsorted(later, side) for side in ("left", "right")]) / len(start)
    margin = 2.5 if len(later) >= 30 else 1  # few episodes get the benefit of the doubt
    return bool(gain > margin * _standard_error(later, start) or beaten >= 0.8)


def _standard_error(some: np.ndarray, others: np.ndarray) -> float:
    """Of the difference between their means. Rounding sets a floor under it."""
    spread = np.sqrt(sum(each.var(ddof=1) / len(each) for each in (some, others)))
    return float(max(spread, 1e-9 * abs(some.mean())))
