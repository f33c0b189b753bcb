"""What happened in an env: one record for envs, logs, loops written by hand and remote actors."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import numpy as np

from rainbow_keras.type_aliases import Action, ActionMask, Observation

__all__ = ["Episode", "Step"]


class Step(NamedTuple):
    """The result of one action. The first five fields are what Gymnasium's `step` returns.

    A reset is a step with no action. Once an actor has seen a step, its observation is a frame:
    the array that replay stores.
    """

    observation: Observation
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    info: Mapping[str, Any] = MappingProxyType({})
    # The factor on the next state's value, besides gamma. It is 0 after a lost life, and -1 where
    # the turn passes to the other player.
    discount: float = 1.0
    action_mask: ActionMask | None = None  # of the actions that may follow this step
    action: Action | None = None  # that led to this step
    guide_action: Action | None = None  # what a guide would do next
    recurrent_state: np.ndarray | None = None  # from which the network chose that action

    @property
    def is_last(self) -> bool:
        return self.terminated or self.truncated


@dataclass
class Episode:
    """A reset, and the steps that followed it."""

    first: Step
    steps: list[Step] = field(default_factory=list)


class Writer(Protocol):
    """Takes the steps of one episode. It is the only way into a replay memory."""

    def append(self, step: Step) -> None:
        """Takes the next step."""

    def cut(self) -> None:
        """Ends the n-step returns here, because the next action may not be the greedy one."""

    def close(self) -> None:
        """Ends the episode at the last step that it was given."""


# Opens the writer of a new episode, given its reset.
OpenWriter = Callable[[Step], Writer]

# Gives further episodes to learn from, given one that has ended.
EpisodeRewriter = Callable[[Episode], Iterable[Episode]]
