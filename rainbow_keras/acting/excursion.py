"""An episode that an explorer plays, in place of the agent's own policy."""

from collections import defaultdict
from typing import Protocol

import numpy as np

from rainbow_keras.actions import ActionSpace
from rainbow_keras.observations import Codec
from rainbow_keras.type_aliases import Action, ActionMask

_COST_OF_A_REPEAT = 10.0  # in usual bonuses
_LONGEST = 1_000  # decisions; a longer episode, which may never end, counts as several


class ActingExplorer(Protocol):
    """What an actor needs of `exploration.explorer.Explorer`."""

    def accept(self, codec: Codec) -> None: ...

    def takes_episode(self) -> bool: ...

    def values(self, window: np.ndarray) -> np.ndarray: ...


class Excursion:
    """The explorer's networks learn too slowly to notice a circle, so this counts its actions."""

    def __init__(self, actions: ActionSpace) -> None:
        self._actions = actions
        self._nb_decisions = 0
        self._is_explorers = False
        self._counts: dict[bytes, np.ndarray | int] = defaultdict(int)  # by window, for each action

    def select(
        self, explorer: ActingExplorer, window: np.ndarray, mask: ActionMask | None
    ) -> Action | None:
        """None if the agent itself is to choose."""
        if self._nb_decisions % _LONGEST == 0:
            self._is_explorers = explorer.takes_episode()
            self._counts.clear()
        self._nb_decisions += 1
        if not self._is_explorers:
            return None
        key = window.tobytes()
        values = explorer.values(window) - _COST_OF_A_REPEAT * self._counts[key]
        if mask is not None:
            values = np.where(mask, values, -np.inf)
        action = self._actions.join([int(values[each].argmax()) for each in self._actions.slices])
        self._counts[key] = self._counts[key] + self._actions.one_hot(action)
        return action
