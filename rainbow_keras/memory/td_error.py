"""The TD-error memory article's method: priorities that are all recomputed after each episode."""

import numpy as np
from numpy.typing import ArrayLike

from rainbow_keras.checks import Whole
from rainbow_keras.memory.priorities import MIN_PRIORITY
from rainbow_keras.memory.proportional import ProportionalSampler
from rainbow_keras.memory.replay import Batch, ReplayMemory, Scorer
from rainbow_keras.memory.sampler import Draw
from rainbow_keras.type_aliases import Settings, State

# The limits of a batch whose errors are being computed.
_BATCH_BYTES = 2**23  # of its windows
_BATCH_SIZE = 2_048


class TDErrorSampler(ProportionalSampler):
    """Uniform for the first episodes, and then in proportion to the priority itself."""

    def __init__(self, uniform_episodes: int) -> None:
        super().__init__(alpha=1.0)
        self.uniform_episodes = Whole(0)("uniform_episodes", uniform_episodes)
        self.nb_episodes = 0

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        if self.nb_episodes < self.uniform_episodes:
            return rng.integers(len(priorities), size=count), None
        slots, _ = self._tree.find(rng.random(count))
        return slots, None

    def get_state(self) -> State:
        return {"nb_episodes": self.nb_episodes}

    def set_state(self, state: State) -> None:
        self.nb_episodes = state["nb_episodes"]


class TDErrorMemory(ReplayMemory):
    """Replays a transition in proportion to |error| + 0.0001, with no importance weights.

    A new transition has an error of 0 until its episode ends. The end of each episode computes
    the errors of all the stored transitions anew.

    Args:
        capacity: the number of transitions that it keeps.
        uniform_episodes: the number of episodes at the start for which sampling is uniform.
        seed: the seed of the draws, for use on its own. An agent reseeds its memory.
    """

    sampler: TDErrorSampler

    def __init__(
        self, capacity: int, uniform_episodes: int = 30, *, seed: int | None = None
    ) -> None:
        super().__init__(capacity, sampler=TDErrorSampler(uniform_episodes), seed=seed)
        # What `end_logged_episode` has put off: the scorer, and the serial of the last transition.
        self._postponed: tuple[Scorer, int] | None = None

    @property
    def priorities(self) -> np.ndarray:
        """Each stored slot's priority. It is read-only."""
        self._catch_up()  # each draw reads this too
        return super().priorities

    def update(self, batch: Batch, errors: ArrayLike) -> None:
        """Changes nothing, since only the end of an episode sets this memory's priorities.

        Args:
            batch: what `sample` returned.
            errors: the TD error of each of its transitions.
        """

    def end_episode(self, errors_of: Scorer) -> None:
        """Counts the episode, and sets the priority of every stored transition.

        Args:
            errors_of: a function from a batch to its TD errors.
        """
        self.sampler.nb_episodes += 1
        self._postponed = None
        self._rescore(errors_of, self.nb_added)

    def end_logged_episode(self, errors_of: Scorer) -> None:
        """Counts the episode, and leaves the errors until the priorities are next needed.

        So adding many episodes costs one pass over the memory, rather than a pass for each.

        Args:
            errors_of: a function from a batch to its TD errors.
        """
        if type(self).end_episode is not TDErrorMemory.end_episode:
            self.end_episode(errors_of)  # a subclass's own rule must see every episode
            return
        self.sampler.nb_episodes += 1
        self._postponed = (errors_of, self.nb_added)

    def get_state(self) -> State:
        """Returns what a checkpoint keeps of this memory."""
        self._catch_up()
        return super().get_state()

    def set_state(self, state: State) -> None:
        """Replaces all that this memory holds.

        Args:
            state: what `get_state` returned, for a memory of the same capacity.
        """
        self._postponed = None
        super().set_state(state)

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        own = {"memory_type": "td_error", "per_uniform_episodes": self.sampler.uniform_episodes}
        return super().get_config() | own

    def _new_priority(self) -> float:
        return MIN_PRIORITY

    def _catch_up(self) -> None:
        if self._postponed is not None:
            self._rescore(*self._postponed)
            self._postponed = None

    def _rescore(self, errors_of: Scorer, last_serial: int) -> None:
        """Sets the priorities of the stored transitions up to that serial, from their errors."""
        if self._storage is None:
            return
        serials = self._storage.serials[: len(self)]
        slots = np.flatnonzero(serials <= last_serial)
        if not len(slots):
            return
        transition_bytes = self._batch(slots[:1], np.ones(1)).windows.nbytes
        batch_size = min(self.capacity, _BATCH_SIZE, max(1, _BATCH_BYTES // transition_bytes))
        self.set_errors(slots, serials[slots], self.errors_at(slots, errors_of, batch_size))
