"""One episode of a log, in the user's own observations and actions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rainbow_keras.datasets.columns import by_step
from rainbow_keras.type_aliases import EnvAction, Observation


class LoggedEpisode(NamedTuple):
    """An episode of n steps has n actions, n rewards, and n + 1 observations."""

    observations: Sequence[Observation] | np.ndarray
    actions: Sequence[EnvAction] | np.ndarray
    rewards: np.ndarray
    terminated: bool  # False if it was only cut, as by a time limit or by the end of the log

    def part(self, start: int, stop: int) -> "LoggedEpisode":
        """The steps from `start` up to `stop`, as an episode of their own."""
        return LoggedEpisode(
            self.observations[start : stop + 1],
            self.actions[start:stop],
            self.rewards[start:stop],
            self.terminated and stop >= len(self.rewards),
        )


def from_arrays(given: Mapping | Sequence, holds_tuples: bool) -> LoggedEpisode:
    """Checks an episode that comes as a dict, or as a tuple in the order of the fields.

    Args:
        given: the episode.
        holds_tuples: whether each observation is known to be a tuple.
    """
    names = LoggedEpisode._fields
    if isinstance(given, Mapping):
        given = [given[name] for name in names if name in given]
    if not isinstance(given, Sequence) or len(given) != len(names):
        raise ValueError(f"it must be a dict or a tuple of these four: {', '.join(names)}")
    observations, actions, rewards, terminated = given

    rewards = np.array(by_step(rewards), float)
    if rewards.ndim != 1 or not len(rewards):
        raise ValueError("its rewards must be one number for each step, of at least one step")
    if not np.isfinite(rewards).all():
        raise ValueError(f"its reward {np.argmin(np.isfinite(rewards))} is missing or infinite")
    if not isinstance(observations, np.ndarray):
        observations = by_step(observations, len(rewards) + 1, holds_tuples)
    actions = by_step(actions, len(rewards), holds_tuples)
    if not len(observations) == len(actions) + 1 == len(rewards) + 1:
        raise ValueError(
            "n steps have n actions, n rewards, and n + 1 observations, counting the last; "
            f"got {len(actions)}, {len(rewards)} and {len(observations)}"
        )
    return LoggedEpisode(observations, actions, rewards, _has_terminated(terminated))


def _has_terminated(terminated: object) -> bool:
    """It may be one flag, or one for each step."""
    flags = np.ravel(np.asarray(terminated))
    if flags.dtype.kind not in "biuf" or not flags.size or not np.isin(flags, (0, 1)).all():
        raise ValueError(f"terminated must be True or False; got {terminated!r:.60}")
    if flags[:-1].any():
        raise ValueError(f"it terminates at step {flags.argmax()} and goes on. Split it there")
    return bool(flags[-1])
