"""From Q-values to an action, over one episode: a policy may hold its choice for a while."""

from typing import Any

import numpy as np

from rainbow_keras.acting.validation import Mask
from rainbow_keras.actions import Action, Actions, Branches


class Chooser:
    def __init__(self) -> None:
        self._choice = self._nb_repeats = 0

    def choose(self, policy: Any, q_values: np.ndarray, mask: Mask) -> Action:
        if self._nb_repeats and (mask is None or mask[self._choice]):
            self._nb_repeats -= 1
            return self._choice
        if mask is None:
            self._choice = int(policy.select_action(q_values=q_values))
        else:  # showing a policy only the legal actions makes the mask hold for any policy
            legal = np.flatnonzero(mask)
            self._choice = int(legal[policy.select_action(q_values=q_values[legal])])
        self._nb_repeats = getattr(policy, "nb_repeats", 0)
        return self._choice

    def was_greedy(self, q_values: np.ndarray, mask: Mask) -> bool:
        legal = q_values if mask is None else q_values[mask]
        return not q_values.item(self._choice) < legal.item(legal.argmax())


class BranchChooser:
    """Each branch explores by itself, so that its choices are tried beside the others' best."""

    def __init__(self, actions: Branches) -> None:
        self._branches = [(Chooser(), branch) for branch in actions.slices]

    def choose(self, policy: Any, q_values: np.ndarray, mask: Mask) -> Action:
        return np.array([c.choose(policy, *_of(b, q_values, mask)) for c, b in self._branches])

    def was_greedy(self, q_values: np.ndarray, mask: Mask) -> bool:
        return all(c.was_greedy(*_of(branch, q_values, mask)) for c, branch in self._branches)


def new_chooser(actions: Actions) -> Chooser | BranchChooser:
    return BranchChooser(actions) if isinstance(actions, Branches) else Chooser()


def _of(branch: slice, q_values: np.ndarray, mask: Mask) -> tuple[np.ndarray, Mask]:
    return q_values[branch], None if mask is None else mask[branch]
