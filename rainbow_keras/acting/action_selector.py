"""From Q-values to an action, over one episode: a policy may hold its choice for a while."""

from collections.abc import Callable

import numpy as np

from rainbow_keras.acting.policies import Policy
from rainbow_keras.actions import ActionSpace
from rainbow_keras.type_aliases import Action, ActionMask, Frame

_LONGEST_EPISODE = 1_000  # decisions; a longer one, which may never end, counts as several


class ActionSelector:
    """Asks the policy about each branch in turn. An agent without branches has just one.

    So each branch explores by itself, and its choices are tried beside the others' best.

    Args:
        actions: the action space.
        share_of_holding: the chance that this episode holds a choice when the policy asks for it.
    """

    def __init__(self, actions: ActionSpace, share_of_holding: float = 1.0) -> None:
        self._actions = actions
        self._share_of_holding = share_of_holding
        self._is_holding: bool | None = None  # None until it is drawn
        self._nb_decisions = 0
        self._frames_met: set[bytes] = set()
        self._frames_of_hold: set[bytes] = set()  # met since no choice was held
        self._is_revisit = False
        self._choices = [0] * len(actions.slices)
        self._nb_repeats = [0] * len(actions.slices)  # how much longer each choice is held

    def select(self, policy: Policy, q_values: np.ndarray, mask: ActionMask | None) -> Action:
        self._nb_decisions += 1
        select = policy.select_action
        if self._is_revisit:
            select = getattr(policy, "select_on_revisit", select)
        for index, branch in enumerate(self._actions.slices):
            legal = None if mask is None else mask[branch]
            if self._nb_repeats[index] and (legal is None or legal[self._choices[index]]):
                self._nb_repeats[index] -= 1
            else:
                self._choices[index] = _ask(select, q_values[branch], legal)
                self._nb_repeats[index] = getattr(policy, "nb_repeats", 0)
                if self._nb_repeats[index] and not self._holds(policy):
                    self._nb_repeats[index] = 0
        if self._nb_decisions % _LONGEST_EPISODE == 0:
            self._is_holding = None
            self._frames_met.clear()
        return self._actions.join(self._choices)

    def note_frame(self, frame: Frame) -> None:
        """Takes the frame of each decision. A hold that is going in a circle ends."""
        key = frame.tobytes()
        self._is_revisit = key in self._frames_met
        self._frames_met.add(key)
        if key in self._frames_of_hold:
            self._nb_repeats = [0] * len(self._nb_repeats)
        if not any(self._nb_repeats):
            self._frames_of_hold.clear()
        self._frames_of_hold.add(key)

    def was_greedy(self, q_values: np.ndarray, mask: ActionMask | None) -> bool:
        """Whether no legal choice had a higher Q-value than the last one selected."""
        for choice, branch in zip(self._choices, self._actions.slices, strict=True):
            values = q_values[branch]
            legal = values if mask is None else values[mask[branch]]
            if values.item(choice) < legal.item(legal.argmax()):
                return False
        return True

    def _holds(self, policy: Policy) -> bool:
        if self._share_of_holding == 1:
            return True
        if self._is_holding is None:
            self._is_holding = policy.rng.random() < self._share_of_holding
        return self._is_holding


def _ask(select: Callable[..., int], q_values: np.ndarray, mask: ActionMask | None) -> int:
    if mask is None:
        return int(select(q_values=q_values))
    # Showing a policy only the legal actions makes the mask hold for any policy.
    legal = np.flatnonzero(mask)
    return int(legal[select(q_values=q_values[legal])])
