"""Training from a memory that a reader wrote in the Rainbow article's manner."""

import sys
from collections.abc import Sequence, Sized
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from rainbow_keras.memory import ram
from rainbow_keras.memory.replay import Batch, ReplayMemory
from rainbow_keras.memory.storage import Storage
from rainbow_keras.settings.groups import MemorySettings
from rainbow_keras.transition import Transition, stacked
from rainbow_keras.type_aliases import Frame, Settings, State

METHODS = ("add", "sample", "update", "__len__")  # those of `ArticleMemory`


class Experience(tuple):
    """The article's (state0, action, reward, state1), with the rest of a transition attached."""

    discount: float
    transition: Transition


class ArticleMemory(Protocol):
    """The methods that the Rainbow article's memories have."""

    def __len__(self) -> int: ...

    def add(self, experience: Experience, /) -> object: ...

    def sample(
        self, batch_size: int, step: int, /
    ) -> tuple[Sequence[object], Sequence[Experience], ArrayLike]:
        """Returns the indexes, their experiences and their importance weights."""

    def update(self, index: object, experience: Experience, td_error: float, /) -> object: ...


class MemoryAdapter(ReplayMemory):
    """Stands between the agent and `own`, which holds the experiences and chooses among them."""

    can_sample_ahead = False  # the article's memories remove what they draw, until it is updated

    def __init__(self, own: ArticleMemory) -> None:
        super().__init__(getattr(own, "capacity", MemorySettings.memory_max_size))
        self.own = own
        self._transition_bytes = 0
        self._has_measured = False  # a whole experience, with any masks
        self._drawn: list[tuple[object, Experience]] = []  # each with its index in `own`

    def __len__(self) -> int:
        return len(self.own)

    @property
    def nbytes(self) -> int:
        return self.capacity * self._transition_bytes

    def open(
        self, frame: Frame, window_length: int, *, new_frames: int = 0, all_frames: int = 0
    ) -> Storage:
        """This storage holds only the frames of steps that still wait for their rewards."""
        if self._storage is None:
            self._set_transition_bytes(2 * window_length * frame.nbytes)
            self._storage = Storage(1, frame, window_length, compress=False)
        return self._storage

    def store(self, transition: Transition) -> int:
        assert self._storage is not None
        frame_ids = np.array([transition.state, transition.next_state])
        windows = self._storage.pool.store.take(frame_ids)
        state0, state1 = windows
        experience = Experience((state0, transition.action, transition.reward, state1))
        experience.discount = transition.discount
        experience.transition = transition._replace(state=state0, next_state=state1)
        if not self._has_measured:
            parts = [experience, vars(experience), windows, experience.transition]
            parts += [field for field in experience.transition if field is not None]
            self._set_transition_bytes(sum(map(sys.getsizeof, parts)))
            self._has_measured = True
        self.own.add(experience)
        return 0

    def sample(self, batch_size: int, step: int = 0, nb_batches: int = 1) -> Batch:
        drawn = self.own.sample(batch_size, step)
        self._check_sample(drawn, batch_size)
        indexes, experiences, weights = drawn
        self._drawn = list(zip(indexes, experiences, strict=True))
        transitions = stacked([experience.transition for experience in experiences])
        return Batch(
            windows=np.array([transitions.state, transitions.next_state]),
            transitions=transitions,
            weights=np.asarray(weights, np.float32),
            slots=np.arange(batch_size),
            serials=np.zeros(batch_size, np.int64),
        )

    def batch_at(self, slots: np.ndarray) -> Batch:
        """The article's memories have no slots to ask for, so this draws as many, and puts back."""
        batch = self.sample(len(slots))
        self.update(batch, np.ones(len(slots)))
        return batch

    def update(self, batch: Batch, errors: ArrayLike) -> None:
        for (index, experience), error in zip(self._drawn, np.abs(errors).tolist(), strict=True):
            self.own.update(index, experience, error)

    def get_config(self) -> Settings:
        return super().get_config() | {"memory_type": "custom"}

    def get_state(self) -> State:
        """Returns nothing, since only a pickle could keep the reader's objects."""
        return {}

    def _set_transition_bytes(self, nb_bytes: int) -> None:
        self._transition_bytes = nb_bytes
        if hasattr(self.own, "capacity"):
            ram.require_room(self.capacity, self.nbytes)

    def _check_sample(self, drawn: object, batch_size: int) -> None:
        """Refuses a result of `own.sample` that is not of the article's form."""
        name = type(self.own).__name__
        parts = drawn if isinstance(drawn, tuple | list) else ()
        lengths = [len(part) if isinstance(part, Sized) else None for part in parts]
        if lengths != [batch_size, batch_size, batch_size]:
            raise ValueError(
                f"{name}.sample must return (indexes, batchs, weights), each with batch_size="
                f"{batch_size} entries. Without importance sampling, the weights are all 1."
            )
        for experience in parts[1]:
            if not isinstance(experience, Experience):
                raise ValueError(
                    f"{name}.sample returned {experience!r:.60} among its batchs. Return the "
                    "very objects that add() was given, and never an empty place of a sum tree."
                )
