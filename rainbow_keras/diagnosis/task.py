"""What kind of task the steps come from: a bandit, or one that changes, as in a curriculum."""

import numpy as np

from rainbow_keras.diagnosis.statistics import (
    SURE,
    are_correlated,
    residuals,
    squared_distances,
    standard_error,
)
from rainbow_keras.diagnosis.steps import Steps

_MOST_COMPARED = 2_000  # steps from each part of the run
_MOST_ENDINGS = 500
_MOST_ACTIONS = 16
_FEWEST_STARTS = 3
_FEWEST_BEYOND = 8  # steps beyond a bound
_LIKELY = 3  # standard errors. A sign of change only silences a check, so it needs less proof.
_ROUNDING = 1e-6


def actions_change_the_state(steps: Steps) -> bool:
    """Whether an action tells more of the next observation or the end than the observation does."""
    now = steps.features[steps.frame_index]
    outcomes = np.column_stack([steps.features[steps.frame_index + 1], steps.discounts])
    every_row = np.ones(len(steps), bool)
    surprises = residuals(now, outcomes, every_row)
    choices = residuals(now, _action_columns(steps), every_row)
    return are_correlated(choices, surprises)


def differs(steps: Steps, earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether the env treated these two sets of rows differently, whatever the agent chose."""
    if len(earlier) < 2 or len(later) < 2:
        return False
    return (
        _starts_differ(steps, earlier, later)
        or _is_cut_sooner(steps, earlier, later)
        or _is_cut_sooner(steps, later, earlier)
        or _ends_elsewhere(steps, earlier, later)
        or _ends_elsewhere(steps, later, earlier)
        or _has_tighter_bounds(steps, earlier, later)
        or _outcomes_differ(steps, earlier, later)
    )


def _action_columns(steps: Steps) -> np.ndarray:
    """The actions' indices, and a column of 0 and 1 for each of the most common actions."""
    common = np.argsort(np.bincount(steps.action_labels))[-_MOST_ACTIONS:]
    one_hot = steps.action_labels[:, None] == common
    return np.column_stack([steps.actions, one_hot]).astype(float)


def _starts_differ(steps: Steps, earlier: np.ndarray, later: np.ndarray) -> bool:
    """The agent has no say in a first observation, so its mean and spread should stay."""
    old = steps.features[steps.frame_index[earlier[steps.time[earlier] == 0]]]
    new = steps.features[steps.frame_index[later[steps.time[later] == 0]]]
    if min(len(old), len(new)) < _FEWEST_STARTS:
        return False
    centre = np.vstack([old, new]).mean(axis=0)
    old = np.hstack([old, np.abs(old - centre)])
    new = np.hstack([new, np.abs(new - centre)])
    shifts = np.abs(old.mean(axis=0) - new.mean(axis=0))
    return bool((shifts > SURE * standard_error(old, new) + _ROUNDING).any())


def _is_cut_sooner(steps: Steps, some: np.ndarray, others: np.ndarray) -> bool:
    """Whether `some` ran into a time limit that `others` went past."""
    limits = steps.time[some[steps.truncated[some]]]
    if len(limits) < 2:
        return False
    # An env that truncates at random does not do so twice at its very longest.
    is_limit = np.sum(limits == limits.max()) >= 2
    return bool(is_limit and limits.max() < steps.time[others].max())


def _ends_elsewhere(steps: Steps, some: np.ndarray, others: np.ndarray) -> bool:
    """Whether steps like those that terminated among `some` do not do so among `others`.

    Terminations are rare, so a moved goal or boundary would be lost among all the other outcomes.
    """
    terminates = steps.discounts == 0
    endings = some[terminates[some]][-_MOST_ENDINGS:]
    if not len(endings):
        return False
    rng = np.random.default_rng(0)
    matches, distances = _most_similar(steps, endings, others, rng)
    controls, control_distances = _most_similar(steps, endings, some, rng)
    is_fair = np.isfinite(control_distances) & (distances <= control_distances + _ROUNDING)
    signs = terminates[controls].astype(int) - terminates[matches]
    return _are_mostly_positive(signs[is_fair, None], matches[is_fair])


def _has_tighter_bounds(steps: Steps, earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether episodes now terminate where an entry passes a bound that they used to survive."""
    reached = steps.features[steps.frame_index + 1]
    reached = np.hstack([reached, -reached])  # so that a lower bound is an upper bound too
    terminates = steps.discounts == 0
    survived_later = reached[later[~terminates[later]]]
    survived_earlier = reached[earlier[~terminates[earlier]]]
    if not len(survived_later) or not len(survived_earlier):
        return False
    bounds = survived_later.max(axis=0)
    ended_later = reached[later[terminates[later]]]
    # A termination beyond the earlier bounds needs no new bound to explain it.
    ended_later = ended_later[(ended_later <= survived_earlier.max(axis=0)).all(axis=1)]
    for entry in np.flatnonzero((ended_later > bounds).sum(axis=0) >= _FEWEST_BEYOND):
        furthest_ending = ended_later[:, entry].max()
        if np.sum(survived_earlier[:, entry] >= furthest_ending) >= _FEWEST_BEYOND:
            return True
    return False


def _outcomes_differ(steps: Steps, earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether the same action in nearly the same state now leads to something else.

    Each later step gets the most similar earlier step as its match, and that match gets a match
    of its own as a control. In an unchanged task, the first pair agrees as well as the second.
    """
    rng = np.random.default_rng(0)
    earlier = rng.permutation(earlier)[:_MOST_COMPARED]
    later = rng.permutation(later)[:_MOST_COMPARED]
    matches, distances = _most_similar(steps, later, earlier, rng)
    controls, control_distances = _most_similar(steps, matches, earlier, rng)
    # A state that is new to the agent says nothing, since a new policy also leads to new states.
    is_fair = np.isfinite(control_distances) & (distances <= control_distances + _ROUNDING)

    changes = steps.features[steps.frame_index + 1] - steps.features[steps.frame_index]
    outcomes = np.column_stack([changes, steps.rewards, steps.discounts])
    errors = np.abs(outcomes[later] - outcomes[matches])[is_fair]
    control_errors = np.abs(outcomes[controls] - outcomes[matches])[is_fair]
    is_worse = errors > control_errors + _ROUNDING
    is_better = errors < control_errors - _ROUNDING
    return _are_mostly_positive(is_worse.astype(int) - is_better, matches[is_fair])


def _are_mostly_positive(signs: np.ndarray, matches: np.ndarray) -> bool:
    """A sign test of each column. Rows with one match are not independent, and share a vote."""
    distinct, voters = np.unique(matches, return_inverse=True)
    votes = np.zeros((len(distinct), signs.shape[1]))
    np.add.at(votes, voters, signs)
    votes = np.sign(votes)
    return bool((votes.sum(axis=0) > _LIKELY * np.sqrt(np.abs(votes).sum(axis=0))).any())


def _most_similar(
    steps: Steps, rows: np.ndarray, candidates: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the nearest other candidate with its action, and their squared distance."""
    distances = squared_distances(
        steps.features[steps.frame_index[rows]], steps.features[steps.frame_index[candidates]]
    )
    distances += 0.1 * _ROUNDING * rng.random(distances.shape)  # breaks ties at random
    distances[steps.action_labels[rows, None] != steps.action_labels[candidates]] = np.inf
    distances[rows[:, None] == candidates] = np.inf
    return candidates[distances.argmin(axis=1)], distances.min(axis=1)
