"""A greedy policy that repeats an action that does nothing, such as a blocked move in 2048.

The observation stays the same, so the same action is the best again. In training, a random action
gets the agent out sooner or later, and the scores may look well. In a test, nothing does.
"""

import numpy as np

from rainbow_keras.diagnosis.evidence import Evidence

_STUCK_SHARE = 0.1  # of the recent steps
_REPEATS_PER_EPSILON = 2.5  # ez-greedy holds a random action for about so many further steps
_FEWEST_ESCAPES = 4
_MOST_ESCAPES = 200


def useless_action(run: Evidence) -> str | None:
    steps = run.steps
    recent = run.recent_rows
    if not run.has_settled or not len(recent):
        return None
    does_nothing = (steps.labels_before(0) == steps.labels_after()) & (steps.discounts == 1)
    follows_nothing = np.roll(does_nothing, 1) & (steps.position > 0)
    is_retry = follows_nothing & (steps.action_labels == np.roll(steps.action_labels, 1))
    is_stuck = is_retry & does_nothing
    share = is_stuck[recent].mean()
    if share < _STUCK_SHARE + _REPEATS_PER_EPSILON * run.epsilon:
        return None

    # These steps got out, after the agent had been stuck on that observation.
    frame_labels = steps.labels_before(0)
    was_stuck_there = np.isin(frame_labels, frame_labels[recent[is_stuck[recent]]])
    gets_out = follows_nothing & ~does_nothing & was_stuck_there
    escapes = np.flatnonzero(gets_out & ~is_retry)[-_MOST_ESCAPES:]
    # If trying again often works, as on slippery ice, or in waiting, the action is not useless.
    retries_work = np.sum(gets_out & is_retry) > 0.25 * np.sum(gets_out & ~is_retry)
    if len(escapes) < _FEWEST_ESCAPES or retries_work or not _escaping_pays(run, escapes):
        return None
    return (
        f"In {share:.0%} of its last steps, the agent repeated an action that had just changed "
        "nothing, although others paid more. Without exploration, as in a test, it stays stuck "
        "there. Rule such actions out with info['action_mask'], or give them a cost."
    )


def _escaping_pays(run: Evidence, escapes: np.ndarray) -> bool:
    """To stay is right at a goal, or once there is nothing left to collect."""
    gamma = min(run.settings.gamma, 0.999)
    gains = []
    for row in escapes:
        collected, discount = run.steps.discounted_return(row, gamma)
        reward_for_staying = run.steps.rewards[row - 1]
        gains.append(collected - reward_for_staying * (1 - discount) / (1 - gamma))
    error = np.std(gains) / np.sqrt(len(gains))
    return bool(np.mean(gains) > 2 * error + 1e-9)
