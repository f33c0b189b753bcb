"""What an agent knows of the logs that it has been given."""

from dataclasses import dataclass, field

import numpy as np

from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.type_aliases import State


@dataclass
class LogRecord:
    """Episodes of a `Dataset` are known by their fingerprints.

    Attributes:
        learned: the episodes that were ever learned from.
        stored: the episodes that the present memory was given, each with its number of steps.
        nb_steps: all the logged steps that the present memory was given, also by `add_episode`.
        spans: the memory's `nb_added` before and after each run of logged episodes.
    """

    learned: set[int] = field(default_factory=set)
    stored: dict[int, int] = field(default_factory=dict)
    nb_steps: int = 0
    spans: list[list[int]] = field(default_factory=list)

    def count(self, nb_steps: int, nb_added_before: int, nb_added_after: int) -> None:
        """Takes note of an episode that went into the memory."""
        self.nb_steps += nb_steps
        if self.spans and self.spans[-1][1] == nb_added_before:
            self.spans[-1][1] = nb_added_after
        else:
            self.spans.append([nb_added_before, nb_added_after])

    def fills(self, memory: ReplayMemory) -> bool:
        """Whether at least half of what the memory holds came from logs, and not from play."""
        oldest = max(0, memory.nb_added - memory.capacity)
        nb_logged = sum(max(0, stop - max(start, oldest)) for start, stop in self.spans)
        return bool(self.spans) and 2 * nb_logged >= memory.nb_added - oldest

    def get_state(self) -> State:
        return {
            "learned": np.array(sorted(self.learned), np.int64),
            "stored": np.array(list(self.stored.items()), np.int64),
            "nb_steps": self.nb_steps,
            "spans": self.spans,
        }

    def set_state(self, state: State, has_memory: bool) -> None:
        self.learned = set(map(int, state["learned"]))
        if has_memory:
            self.stored = {int(key): int(nb_steps) for key, nb_steps in state["stored"]}
            self.nb_steps = state["nb_steps"]
            self.spans = state["spans"]
