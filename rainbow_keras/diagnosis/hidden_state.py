"""Observations that hide what matters.

If an observation shows everything, no earlier one can help to foretell what an action leads to.
"""

from collections.abc import Iterator

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence, Steps, distances, labels, unexplained

_NB_LAGS = 8  # beyond the window
_SURE = 4.5  # standard errors
_NB_PAIRS, _NEAR = 300, 0.02  # the squared distance of a pair, in standard deviations


def constant_observation(run: Evidence) -> str | None:
    """A bandit needs none, with its one step or with recurrence."""
    steps = run.steps
    if run.settings.enable_recurrence or not steps.time.any() or steps.frame_labels.any():
        return None
    return (
        "The observation never changed, so the agent could not tell one state from another. Check "
        "that step() returns the new state, and that no cast or processor rounds it away."
    )


def needs_memory(run: Evidence) -> str | None:
    window = run.settings.window_length
    if run.settings.enable_recurrence:
        return None
    if not (_past_explains_repeats(run.steps, window) or (window == 1 and _hides_speed(run.steps))):
        return None
    return (
        "The same observation and action kept leading to different outcomes, which an earlier "
        "observation would have foretold, so the task needs memory. Add what is missing to the "
        "observation, or try window_length=4 for a speed and enable_recurrence=True for the rest."
    )


def _past_explains_repeats(steps: Steps, window: int) -> bool:
    """For observations that recur exactly. Half of the episodes teach, and the others test."""
    cases = labels(steps.actions)
    for lag in range(min(window, steps.time.max() + 1)):
        cases = _pairs(cases, steps.earlier(lag))
    if cases.max() > len(cases) / 2:
        return False
    is_test = steps.episode % 2 == 1
    # Only the side on which a reward falls: one that merely fades with time needs no memory.
    sides = np.sign(steps.rewards - np.median(steps.rewards)).astype(int) + 1
    for outcomes in (sides, steps.frame_labels[steps.at + 1]):
        guesses = _most_common(cases, outcomes, is_test)
        missed = is_test & (guesses >= 0) & (guesses != outcomes)
        is_common = missed.sum() > 0.1 * is_test.sum()
        if missed.sum() < _SURE**2 or not (is_common or outcomes is sides):
            continue
        for clue in _clues(steps, window):
            informed = _most_common(_pairs(cases, clue), outcomes, is_test)
            is_right = np.where(informed < 0, guesses, informed) == outcomes
            spoiled = is_test & (guesses == outcomes) & ~is_right
            counts = np.array([np.bincount(cases, x) for x in (missed, missed & is_right, spoiled)])
            # A reward matters even in a single case, such as a maze's junction.
            misses, wins, losses = np.column_stack([counts.sum(1), counts * (outcomes is sides)])
            if (wins - losses > np.maximum(_SURE * np.sqrt(wins + losses), misses / 2)).any():
                return True
    return False


def _clues(steps: Steps, window: int) -> Iterator[np.ndarray]:
    """For each step, the label of an earlier observation that might matter."""
    seen, rows = steps.earlier(0), np.arange(len(steps.time))
    yield seen[rows - steps.time]  # the episode's first
    counts = np.bincount(seen)
    # The rarest so far, which is how a cue looks. Each episode's codes lie below the last one's.
    codes = (counts[seen] - steps.episode * len(rows)) * len(counts) + seen
    yield np.where(steps.time, np.roll(np.minimum.accumulate(codes), 1) % len(counts), -1)
    yield from map(steps.earlier, range(window, window + _NB_LAGS))


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(first * (second.max() + 2) + second + 1, return_inverse=True)[1]


def _most_common(cases: np.ndarray, outcomes: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """For each step, the usual outcome of its case outside the test, or -1 if there is none."""
    base = outcomes.max() + 1
    pairs, counts = np.unique((cases * base + outcomes)[~is_test], return_counts=True)
    pairs, usual = pairs[np.argsort(counts, kind="stable")], np.full(cases.max() + 1, -1)
    usual[pairs // base] = pairs % base  # the last to be written is the most common
    return usual[cases]


def _hides_speed(steps: Steps) -> bool:
    """For real numbers, which never recur. It pairs steps that are nearly the same instead."""
    rows = np.flatnonzero((steps.time > 0) & (steps.discounts != 0))[: 20 * _NB_PAIRS]
    if len(rows) < 5 * _NB_PAIRS or steps.frame_labels.max() < len(steps.frames) / 2:
        return False
    before, now, after = (steps.features[steps.at[rows] + shift] for shift in (-1, 0, 1))
    some = np.arange(0, len(rows), len(rows) // _NB_PAIRS)
    gaps, actions = distances(now[some], now), labels(steps.actions[rows])
    gaps[(actions[some, None] != actions) | (np.abs(some[:, None] - np.arange(len(rows))) < 50)] = 9
    is_near = gaps.min(axis=1) < _NEAR
    if is_near.sum() < _NB_PAIRS / 3:
        return False
    one, other = some[is_near], gaps.argmin(axis=1)[is_near]
    present, past, future = (x[one] - x[other] for x in (now, now - before, after - now))
    is_test = np.arange(len(one)) % 2 == 1
    without = unexplained(present, future, is_test)
    is_open = without > 0.3 * (after - now)[one].var(axis=0)  # the pairs went separate ways
    with_past = unexplained(np.hstack([present, past]), future, is_test)
    return bool((is_open & (with_past < 0.1 * without)).any())
