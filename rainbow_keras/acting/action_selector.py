"""From Q-values to an action, over one episode: a policy may hold its choice for a while."""

import numpy as np

from rainbow_keras.acting.policies import Policy
from rainbow_keras.actions import ActionSpace
from rainbow_keras.type_aliases import Action, ActionMask


class ActionSelector:
    """Asks the policy about each branch in turn. An agent without branches has just one.

    So each branch explores by itself, and its choices are tried beside the others' best.
    """

    def __init__(self, actions: ActionSpace) -> None:
        self._actions = actions
        self._choices = [0] * len(actions.slices)
        self._nb_repeats = [0] * len(actions.slices)  # how much longer each choice is held

    def select(self, policy: Policy, q_values: np.ndarray, mask: ActionMask | None) -> Action:
        for index, branch in enumerate(self._actions.slices):
            legal = None if mask is None else mask[branch]
            if self._nb_repeats[index] and (legal is None or legal[self._choices[index]]):
                self._nb_repeats[index] -= 1
            else:
                self._choices[index] = _ask(policy, q_values[branch], legal)
                self._nb_repeats[index] = getattr(policy, "nb_repeats", 0)
        return self._actions.join(self._choices)

    def was_greedy(self, q_values: np.ndarray, mask: ActionMask | None) -> bool:
        """Whether no legal choice had a higher Q-value than the last one selected."""
        for choice, branch in zip(self._choices, self._actions.slices, strict=True):
            values = q_values[branch]
            legal = values if mask is None else values[mask[branch]]
            if values.item(choice) < legal.item(legal.argmax()):
                return False
        return True


def _ask(policy: Policy, q_values: np.ndarray, mask: ActionMask | None) -> int:
    if mask is None:
        return int(policy.select_action(q_values=q_values))
    # Showing a policy only the legal actions makes the mask hold for any policy.
    legal = np.flatnonzero(mask)
    return int(legal[policy.select_action(q_values=q_values[legal])])
