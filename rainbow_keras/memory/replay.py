"""The replay memory: storage, a priority per slot, and a rule that samples the slots."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from rainbow_keras.checks import OneOf, Real, Whole, flag
from rainbow_keras.memory import ram
from rainbow_keras.memory.frame_stores import guess_compressed_bytes
from rainbow_keras.memory.importance import importance_weights
from rainbow_keras.memory.priorities import MIN_PRIORITY, deal, reprioritize
from rainbow_keras.memory.sampler import Sampler, UniformSampler
from rainbow_keras.memory.storage import Storage
from rainbow_keras.memory.sum_tree import MaxTree
from rainbow_keras.memory.usage import Usage, UsageCounter
from rainbow_keras.settings.values import NEW_PRIORITIES
from rainbow_keras.transition import Transition

_ANY_NUMBER, _DISCOUNT = Real(), Real(-1, 1)
_MOST_UNINDEXED = 64
_SIZE_IS_KNOWN_AT = 4_096  # transitions; by then they show how well frames compress


@dataclass(slots=True)
class Batch:
    """Sampled transitions, and what the memory adds to them."""

    windows: np.ndarray  # the states, then the next states, in the one array that both are views of
    transitions: Transition
    weights: np.ndarray  # importance weights, at most 1
    slots: np.ndarray
    serials: np.ndarray  # 1 for the first transition ever added, and so on

    states = property(attrgetter("transitions.state"))
    actions = property(attrgetter("transitions.action"))
    rewards = property(attrgetter("transitions.reward"))
    discounts = property(attrgetter("transitions.discount"))
    next_states = property(attrgetter("transitions.next_state"))


Scorer = Callable[[Batch], np.ndarray]  # gives each transition's error under today's networks


class ReplayMemory:
    """Uniform replay, or with `sampler=`, replay by any rule.

    Args:
        capacity: transitions kept.
        sampler: the sampling rule.
        beta_initial, beta_steps: the importance exponent rises from `beta_initial` to 1 over
            `beta_steps` steps.
        enable_is: whether batches carry importance weights.
        new_priority: a new transition gets the highest priority seen so far ("max_ever"), or the
            highest that is stored now ("max_stored").
        seed: for use on its own; an agent reseeds its memory.
    """

    can_sample_ahead = True  # several batches, before any of their errors come back
    frames_per_slot = 1  # new ones, at most; a sequence has many

    def __init__(
        self,
        capacity: int,
        *,
        sampler: Sampler | None = None,
        beta_initial: float = 0.4,
        beta_steps: int = 100_000,
        enable_is: bool = False,
        new_priority: str = "max_ever",
        seed: int | None = None,
    ) -> None:
        if sampler is not None and not isinstance(sampler, Sampler):
            raise TypeError(f"sampler must be an instance of a Sampler subclass; got {sampler!r}.")
        self.capacity = Whole()("capacity", capacity)
        self._sampler = UniformSampler() if sampler is None else sampler
        self.beta_initial = Real(0, 1)("beta_initial", beta_initial)
        self.beta_steps = Whole()("beta_steps", beta_steps)
        self.enable_is = flag("enable_is", enable_is)
        self.new_priority = OneOf(NEW_PRIORITIES)("new_priority", new_priority)
        self.rng = np.random.default_rng(seed)
        self.compress_frames: bool | None = None  # an agent passes on its setting
        self._storage: Storage | None = None
        self._priorities = self._readable = np.zeros(0)
        self._max_priority = 1.0
        self._max_tree: MaxTree | None = None
        self._usage = UsageCounter(1)
        self._unindexed: list[int] = []  # new slots, which the sampler hears of in one go
        self._expected: deque[float] = deque()  # first priorities of the transitions to come

    def __len__(self) -> int:
        return min(self.nb_added, self.capacity)

    @property
    def nb_added(self) -> int:
        return 0 if self._storage is None else self._storage.nb_added

    @property
    def sampler(self) -> Sampler:
        """The sampling rule, which has heard of every stored transition."""
        self._index_new_slots()
        return self._sampler

    @property
    def nb_entries(self) -> int:
        """keras-rl's name for `len(memory)`."""
        return len(self)

    @property
    def priorities(self) -> np.ndarray:
        """Each stored slot's priority, before any exponent. Read-only."""
        return self._readable[: len(self)]

    @property
    def nbytes(self) -> int:
        """The RAM needed when full: 0 until the first frame, and an estimate if compressed."""
        if self._storage is None:
            return 0
        return self._bytes_for(self._storage.pool.store.frame_bytes, self._storage.window_length)

    def usage(self) -> Usage:
        """How often transitions have been replayed, and how old they were when drawn."""
        return self._usage.read(len(self))

    def beta(self, step: int) -> float:
        return min(1.0, self.beta_initial + (1 - self.beta_initial) * step / self.beta_steps)

    def add(self, state: Any, action: int, reward: float, next_state: Any, discount: float) -> int:
        """Stores a transition between two windows of (window_length, *frame), and gives its slot.

        This shares no frames. An agent fills its memory by episode instead, each frame once.
        """
        state, next_state = np.asarray(state), np.asarray(next_state)
        if state.ndim == 0 or state.shape != next_state.shape:
            raise ValueError(
                "state and next_state must both have shape (window_length, *frame); "
                f"got {state.shape} and {next_state.shape}."
            )
        reward, discount = _ANY_NUMBER("reward", reward), _DISCOUNT("discount", discount)
        frames, length = np.concatenate([state, next_state]), len(state)
        pool = self.open(frames[0], length).pool
        ids = tuple(map(pool.put, frames))
        slot = self.store(Transition(ids[:length], ids[length:], action, reward, discount))
        pool.release(ids)
        return slot

    def sample(self, batch_size: int, step: int = 0, nb_batches: int = 1) -> Batch:
        """Draws `nb_batches` batches, laid end to end. `step` sets the importance exponent."""
        storage, size = self._storage, len(self)
        if storage is None or not size:
            raise ValueError("The memory is empty. Add transitions before sampling.")
        count = batch_size * nb_batches
        drawn, chances = self.sampler.sample(self._readable[:size], count, self.rng)
        drawn = np.asarray(drawn)
        chances = np.asarray(chances, float) if self.enable_is and chances is not None else None
        valid = drawn.shape == (count,) and drawn.dtype.kind in "iu"
        if valid and (chances is None or chances.shape == drawn.shape):
            slots, valid = deal(drawn, nb_batches, size)
            if valid:
                weights = np.ones(count, np.float32)
                if chances is not None:
                    weights = importance_weights(chances, self.beta(step), nb_batches)
                batch = self._batch(slots, weights)
                self._usage.count_draws(slots, batch.serials, storage.nb_added)
                return batch
        raise ValueError(
            f"{type(self.sampler).__name__}.sample must return {count} slots "
            f"from 0 to {size - 1}, and a chance for each or None; got {drawn}."
        )

    def update(self, batch: Batch, errors: Any) -> None:
        """Sets priorities to |error| + 0.0001, except in slots overwritten since `sample`."""
        self.set_errors(batch.slots, batch.serials, errors)

    def set_errors(self, slots: np.ndarray, serials: np.ndarray, errors: Any) -> None:
        assert self._storage is not None
        errors, highest = np.asarray(errors, np.float64), math.nan
        if errors.shape == slots.shape:
            kept, priorities, highest = reprioritize(
                self._priorities, self._storage.serials, slots, serials, errors
            )
        if math.isnan(highest):
            raise ValueError(f"errors must be {len(slots)} finite numbers; got {errors}.")
        self._max_priority = max(self._max_priority, highest)
        self._index(kept, priorities)

    def expect(self, errors: np.ndarray) -> None:
        """The next transitions' errors are known already, and set their first priorities."""
        self._expected = deque((np.abs(errors, dtype=float) + MIN_PRIORITY).tolist())

    def errors_at(self, slots: np.ndarray, errors_of: Scorer, batch_size: int) -> np.ndarray:
        # The last batch is filled up with repeats, because each new size compiles a new function.
        rows = np.resize(slots, (math.ceil(len(slots) / batch_size), batch_size))
        errors = [errors_of(self._batch(row, np.ones(batch_size, np.float32))) for row in rows]
        return np.ravel(errors)[: len(slots)]

    def end_episode(self, errors_of: Scorer) -> None:
        """An agent calls this after each episode, for a memory that rescores what it holds."""

    def get_config(self) -> dict[str, Any]:
        """This memory in terms of the agent's settings."""
        return {
            "memory_type": "replay" if type(self.sampler) is UniformSampler else "custom",
            "memory_max_size": self.capacity,
            "per_enable_is": self.enable_is,
            "per_beta_initial": self.beta_initial,
            "per_beta_steps": self.beta_steps,
            "per_eviction": "oldest",
            "per_new_priority": self.new_priority,
        }

    def get_state(self) -> dict[str, Any]:
        return {
            "rng": self.rng.bit_generator.state,
            "max_priority": self._max_priority,
            "priorities": self.priorities,
            "storage": None if self._storage is None else self._storage.get_state(),
            "sampler": self.sampler.get_state(),
            "usage": self._usage.get_state(len(self)),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
        self._max_priority = state["max_priority"]
        self._storage, self._unindexed = None, []
        if (stored := state["storage"]) is not None:
            self.open(stored["example"], stored["window_length"]).set_state(stored)
            self._priorities[: len(self)] = state["priorities"]
            self._index(np.arange(len(self)), self._priorities[: len(self)])
            if state["usage"] is not None:
                self._usage.set_state(state["usage"])
        if state["sampler"] is not None:
            self.sampler.set_state(state["sampler"])

    def open(self, frame: np.ndarray, window_length: int) -> Storage:
        """The storage, allocated when the first frame shows its shape and dtype."""
        if self._storage is None:
            plain = self._bytes_for(frame.nbytes, window_length)
            compressed = self._bytes_for(guess_compressed_bytes(frame), window_length)
            if (compress := self.compress_frames) is None:
                compress = ram.should_compress(plain, compressed)
            ram.require_room(self.capacity, compressed if compress else plain)
            self._priorities = np.zeros(self.capacity)
            self._readable = self._priorities.view()
            self._readable.flags.writeable = False
            self._usage = UsageCounter(self.capacity)
            if self.new_priority == "max_stored":
                self._max_tree = MaxTree(self.capacity)
            self.sampler.reset(self.capacity)
            self._storage = Storage(self.capacity, frame, window_length, compress)
        if window_length != self._storage.window_length:
            raise ValueError(
                f"This memory holds windows of {self._storage.window_length} frames; "
                f"got window_length={window_length}."
            )
        return self._storage

    def store(self, transition: Transition) -> int:
        """Keeps one transition, whose frames are in the pool already. Returns its slot."""
        storage = self._storage
        assert storage is not None
        slot = storage.nb_added % self.capacity
        if storage.nb_added >= self.capacity:
            chosen = None if type(self._sampler).evict is Sampler.evict else self.sampler.evict()
            slot = slot if chosen is None else chosen
            self._usage.count_eviction(slot)
        self._priorities[slot] = self._new_priority()
        storage.write(slot, transition)
        if storage.nb_added == _SIZE_IS_KNOWN_AT and storage.is_compressed:
            ram.require_room(self.capacity, self.nbytes)
        self._unindexed.append(slot)
        if self._max_tree is not None or len(self._unindexed) == _MOST_UNINDEXED:
            self._index_new_slots()
        return slot

    def _new_priority(self) -> float:
        """Unless it is known, high, so that a new transition is soon replayed."""
        if self._expected:
            return self._expected.popleft()
        return self._max_priority if self._max_tree is None else self._max_tree.highest or 1.0

    def _index_new_slots(self) -> None:
        if self._unindexed:
            slots, self._unindexed = np.array(self._unindexed), []
            self._index(slots, self._priorities[slots])

    def _index(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._sampler.update(slots, priorities)
        if self._max_tree is not None:
            self._max_tree.set(slots, priorities)

    def _batch(self, slots: np.ndarray, weights: np.ndarray) -> Batch:
        assert self._storage is not None
        return Batch(*self._storage.read(slots), weights, slots, self._storage.serials[slots])

    def _bytes_for(self, frame_bytes: int, window_length: int) -> int:
        shared = self.get_config()["per_eviction"] == "oldest"
        nb_frames = self.frames_per_slot if shared else 2 * window_length
        return ram.bytes_when_full(self.capacity, frame_bytes, window_length, nb_frames)
