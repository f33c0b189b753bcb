"""What the checks may read."""

import functools
from dataclasses import dataclass

import numpy as np

from rainbow_keras.diagnosis import task
from rainbow_keras.diagnosis.record import Record
from rainbow_keras.diagnosis.steps import Steps
from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.settings import Config

Log = dict[str, list[float]]

# Until both are reached, neither scores nor values are held against a run.
_SETTLED_UPDATES = 900
_SETTLED_EPSILON = 0.3
# Either is enough to have had a chance of a rare reward.
_ENOUGH_EPISODES = 60
_ENOUGH_STEPS = 30_000


@dataclass
class Evidence:
    """All that is known of a run. Its steps are counted from its own beginning."""

    record: Record
    log: Log  # as `fit` returns it, with a value for each episode that ended
    settings: Config
    network: QNetwork
    nb_steps: int
    nb_updates: int
    nb_random_steps: int | None  # at its beginning. None if the agent may have begun as an expert.
    epsilon: float  # at its end

    @functools.cached_property
    def steps(self) -> Steps:
        """The first steps, which are the most varied, and then the last."""
        return Steps([*self.record.early, *self.record.late])

    @functools.cached_property
    def recent_rows(self) -> np.ndarray:
        """The kept steps whose segments ended in the last quarter of the run."""
        return np.flatnonzero(self.steps.ended_at > 0.75 * self.record.nb_steps)

    @property
    def has_settled(self) -> bool:
        """Whether its last episodes show what it has learned, more than its exploration."""
        return self.nb_updates >= _SETTLED_UPDATES and self.epsilon <= _SETTLED_EPSILON

    @property
    def is_long(self) -> bool:
        return len(self.log["nb_steps"]) >= _ENOUGH_EPISODES or self.nb_steps >= _ENOUGH_STEPS

    @property
    def never_ends(self) -> bool:
        return not self.log["nb_steps"]

    @property
    def has_opponent(self) -> bool:
        """A discount is negative where the turn passes to the other player."""
        return bool((self.steps.discounts < 0).any())

    @property
    def agent_remembers(self) -> bool:
        """Whether its values depend on the whole episode so far, and not on a window alone."""
        return self.settings.enable_recurrence

    @functools.cached_property
    def is_bandit(self) -> bool:
        """Whether the best action is simply the one with the best immediate reward."""
        return self.settings.gamma == 0 or not task.actions_change_the_state(self.steps)

    def task_changed(self, before: float = 0.25, after: float = 0.75) -> bool:
        """Whether the env behaved differently before one share of the run and after another."""
        progress = self.steps.ended_at / self.record.nb_steps
        earlier = np.flatnonzero(progress <= before)
        later = np.flatnonzero(progress > after)
        return task.differs(self.steps, earlier, later)

    def advice_if_endless(self) -> str:
        """A sentence to add to a message. It is empty if episodes do end."""
        if not self.never_ends:
            return ""
        return (
            " No episode ever ended, so an agent that strays or gets trapped has no fresh start: "
            "pass nb_max_episode_steps to fit."
        )
