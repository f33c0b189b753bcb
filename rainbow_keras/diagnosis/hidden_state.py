"""Observations that hide what matters.

If an observation shows everything, no earlier one can help to predict what an action leads to.
"""

from collections.abc import Iterator

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence
from rainbow_keras.diagnosis.statistics import (
    SURE,
    are_correlated,
    held_out_error,
    squared_distances,
)
from rainbow_keras.diagnosis.steps import Steps

_NB_LAGS = 8  # beyond the window
_NB_PAIRS = 300
_NEAR = 0.02  # the squared distance of a pair, in standard deviations
_FEWEST_STEPS_APART = 50  # steps that are closer in time also share their past


def constant_observation(run: Evidence) -> str | None:
    steps = run.steps
    ever_changes = steps.frame_labels.any()
    if ever_changes or run.agent_remembers or run.settings.gamma == 0 or not _has_state(steps):
        return None
    return (
        "The observation never changed, so the agent could not tell one state from another. Check "
        "that step() returns the new state, and that no cast or processor rounds it away."
    )


def needs_memory(run: Evidence) -> str | None:
    if run.agent_remembers or not (_past_helps(run) or _hides_speed(run)):
        return None
    return (
        "The same observation and action kept leading to different outcomes, which an earlier "
        "observation would have foretold. Add what is missing to the "
        "observation, or try window_length=4 for a speed and enable_recurrence=True for the rest."
    )


def _has_state(steps: Steps) -> bool:
    """A bandit has no state to show: what an action leads to does not depend on the past."""
    end_times = steps.time[steps.discounts == 0]
    # Episodes that end sooner or later, but never at once, must be getting somewhere.
    if len(end_times) and 0 < end_times.min() < end_times.max():
        return True
    rows = np.flatnonzero(steps.position > 0)
    if not len(rows):
        return False
    actions = steps.action_labels
    mean_rewards = np.bincount(actions, steps.rewards) / np.bincount(actions)
    surprises = steps.rewards - mean_rewards[actions]
    repeats_action = actions[rows] == actions[rows - 1]
    past = np.column_stack([surprises[rows - 1], repeats_action, steps.time[rows]])
    return are_correlated(past, surprises[rows, None])


def _past_helps(run: Evidence) -> bool:
    """For observations that recur exactly."""
    if not _past_helps_in(run, np.arange(len(run.steps))):
        return False
    # In a curriculum, the past may only tell which level it is. So it must help in the last one.
    return not run.task_changed() or _past_helps_in(run, run.recent_rows)


def _past_helps_in(run: Evidence, rows: np.ndarray) -> bool:
    """Half of the segments teach the usual outcome of each case, and the others test it."""
    steps = run.steps
    window = run.settings.window_length
    # A case is an action, together with all that the network saw.
    cases = steps.action_labels[rows]
    for lag in range(min(window, steps.position.max() + 1)):
        cases = _joint_labels(cases, steps.labels_before(lag)[rows])
    if cases.max() > len(cases) / 2:  # too few of them recur
        return False
    is_test = steps.segment[rows] % 2 == 1
    clues = [clue[rows] for clue in _clues(steps, window)]

    # Only the side on which a reward falls counts: one that merely fades with time needs no memory.
    rewards = steps.rewards[rows]
    reward_sides = np.sign(rewards - np.median(rewards)).astype(int) + 1
    if _a_clue_helps(cases, reward_sides, clues, is_test, is_reward=True):
        return True
    if run.settings.gamma == 0:  # then the next observation does not matter
        return False
    return _a_clue_helps(cases, steps.labels_after()[rows], clues, is_test, is_reward=False)


def _a_clue_helps(
    cases: np.ndarray,
    outcomes: np.ndarray,
    clues: list[np.ndarray],
    is_test: np.ndarray,
    is_reward: bool,
) -> bool:
    """Whether some clue puts most of the wrong guesses right.

    A reward matters even in a single case, such as a maze's junction. Other outcomes matter only
    if they are often guessed wrong.
    """
    guesses = _usual_outcomes(cases, outcomes, is_test)
    is_missed = is_test & (guesses >= 0) & (guesses != outcomes)
    is_often_missed = is_missed.sum() > 0.1 * is_test.sum()
    if is_missed.sum() < SURE**2 or not (is_reward or is_often_missed):
        return False
    for clue in clues:
        informed = _usual_outcomes(_joint_labels(cases, clue), outcomes, is_test)
        is_right = np.where(informed < 0, guesses, informed) == outcomes
        is_spoiled = is_test & (guesses == outcomes) & ~is_right
        misses = np.bincount(cases, is_missed)
        wins = np.bincount(cases, is_missed & is_right)
        losses = np.bincount(cases, is_spoiled)
        if _is_clear_gain(misses.sum(), wins.sum(), losses.sum()):
            return True
        if is_reward and _is_clear_gain(misses, wins, losses):
            return True
    return False


def _is_clear_gain(misses: np.ndarray, wins: np.ndarray, losses: np.ndarray) -> bool:
    """Whether, in any case, the wins beat chance and make up for over half of the misses."""
    by_chance = SURE * np.sqrt(wins + losses)
    return bool(np.any(wins - losses > np.maximum(by_chance, misses / 2)))


def _clues(steps: Steps, window: int) -> Iterator[np.ndarray]:
    """Each gives, for every step, the label of an earlier observation that might matter."""
    seen = steps.labels_before(0)
    first_rows = np.arange(len(steps)) - steps.position
    yield seen[first_rows]
    yield _rarest_so_far(steps)
    for lag in range(window, window + _NB_LAGS):
        yield steps.labels_before(lag)


def _rarest_so_far(steps: Steps) -> np.ndarray:
    """The rarest observation before each step in its segment, or -1. A cue tends to be rare."""
    seen = steps.labels_before(0).tolist()
    counts = np.bincount(seen).tolist()
    rarest = [-1] * len(steps)
    for row in np.flatnonzero(steps.position > 0).tolist():
        candidates = [label for label in (rarest[row - 1], seen[row - 1]) if label >= 0]
        rarest[row] = min(candidates, key=lambda label: (counts[label], label))
    return np.array(rarest)


def _joint_labels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label for each distinct pair of labels. The second may be -1."""
    codes = first * (second.max() + 2) + second + 1
    return np.unique(codes, return_inverse=True)[1]


def _usual_outcomes(cases: np.ndarray, outcomes: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """For each step, the usual outcome of its case outside the test, or -1 if there is none."""
    nb_outcomes = outcomes.max() + 1
    codes = cases * nb_outcomes + outcomes
    distinct_codes, counts = np.unique(codes[~is_test], return_counts=True)
    rarest_first = distinct_codes[np.argsort(counts, kind="stable")]
    code_cases, code_outcomes = np.divmod(rarest_first, nb_outcomes)
    usual = np.full(cases.max() + 1, -1)
    usual[code_cases] = code_outcomes  # the last to be written is the most common
    return usual[cases]


def _hides_speed(run: Evidence) -> bool:
    """For real numbers, which never recur. It pairs steps that are nearly the same instead."""
    steps = run.steps
    if run.settings.window_length > 1 or run.settings.gamma == 0:
        return False
    rows = np.flatnonzero((steps.position > 0) & (steps.discounts != 0))[: 20 * _NB_PAIRS]
    if len(rows) < 5 * _NB_PAIRS or steps.frame_labels.max() < len(steps.frames) / 2:
        return False
    now = steps.features[steps.frame_index[rows]]
    last_change = now - steps.features[steps.frame_index[rows] - 1]
    next_change = steps.features[steps.frame_index[rows] + 1] - now
    one, other = _near_pairs(now, steps.action_labels[rows])
    if len(one) < _NB_PAIRS / 3:
        return False

    # How the two steps of each pair differ
    present = now[one] - now[other]
    past = last_change[one] - last_change[other]
    future = next_change[one] - next_change[other]
    is_test = np.arange(len(one)) % 2 == 1
    error = held_out_error(present, future, is_test)
    error_with_past = held_out_error(np.hstack([present, past]), future, is_test)
    pairs_diverge = error > 0.3 * next_change[one].var(axis=0)
    return bool((pairs_diverge & (error_with_past < 0.1 * error)).any())


def _near_pairs(features: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of some steps, and of others with that action and nearly that observation."""
    rows = np.arange(len(features))
    some = rows[:: len(rows) // _NB_PAIRS]
    distances = squared_distances(features[some], features)
    distances[actions[some, None] != actions] = np.inf
    distances[np.abs(some[:, None] - rows) < _FEWEST_STEPS_APART] = np.inf
    is_near = distances.min(axis=1) < _NEAR
    return some[is_near], distances.argmin(axis=1)[is_near]
