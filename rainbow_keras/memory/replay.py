"""The replay memory: storage, a priority per slot, and a rule that samples the slots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_keras.checks import Real, Whole, flag
from rainbow_keras.memory import ram
from rainbow_keras.memory.sampler import Sampler, UniformSampler
from rainbow_keras.memory.storage import Storage, Window

MIN_PRIORITY = 1e-4  # added to |error|, so that no transition becomes impossible to draw


@dataclass(frozen=True)
class Batch:
    """Sampled transitions. Each has its own discount: gamma^k over k steps, or 0 at a terminal."""

    windows: np.ndarray  # (2, batch, window_length, *frame): states, then next states
    actions: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    weights: np.ndarray  # importance weights, at most 1
    forbidden: np.ndarray | None  # (batch, nb_actions): masked out in the next state
    slots: np.ndarray
    serials: np.ndarray  # 1 for the first transition ever added, and so on

    @property
    def states(self) -> np.ndarray:
        return self.windows[0]

    @property
    def next_states(self) -> np.ndarray:
        return self.windows[1]


class ReplayMemory:
    """Uniform replay, or with `sampler=`, replay by any rule.

    Args:
        capacity: transitions kept.
        sampler: the sampling rule.
        beta_initial, beta_steps: the importance exponent rises from `beta_initial` to 1 over
            `beta_steps` steps.
        enable_is: whether batches carry importance weights.
        seed: for use on its own; an agent reseeds its memory.
    """

    def __init__(
        self,
        capacity: int,
        *,
        sampler: Sampler | None = None,
        beta_initial: float = 0.4,
        beta_steps: int = 100_000,
        enable_is: bool = False,
        seed: int | None = None,
    ) -> None:
        if sampler is not None and not isinstance(sampler, Sampler):
            raise TypeError(f"sampler must be an instance of a Sampler subclass; got {sampler!r}.")
        self.capacity = Whole()("capacity", capacity)
        self.sampler = UniformSampler() if sampler is None else sampler
        self.beta_initial = Real(0, 1)("beta_initial", beta_initial)
        self.beta_steps = Whole()("beta_steps", beta_steps)
        self.enable_is = flag("enable_is", enable_is)
        self.rng = np.random.default_rng(seed)
        self._storage: Storage | None = None
        self._priorities = np.zeros(0)
        self._max_priority = 1.0

    def __len__(self) -> int:
        return 0 if self._storage is None else len(self._storage)

    @property
    def nb_entries(self) -> int:
        """keras-rl's name for `len(memory)`."""
        return len(self)

    @property
    def priorities(self) -> np.ndarray:
        """Each stored slot's priority, before any exponent. Read-only."""
        view = self._priorities[: len(self)]
        view.flags.writeable = False
        return view

    @property
    def nbytes(self) -> int:
        """The RAM needed when full; 0 until the first frame shows its size."""
        if self._storage is None:
            return 0
        return self._bytes_for(self._storage.pool.frames[:1].nbytes, self._storage.window_length)

    def beta(self, step: int) -> float:
        return min(1.0, self.beta_initial + (1 - self.beta_initial) * step / self.beta_steps)

    def add(self, state: Any, action: int, reward: float, next_state: Any, discount: float) -> None:
        """Stores one transition between two windows, each shaped (window_length, *frame).

        This shares no frames. An agent fills its memory by episode instead, each frame once.
        """
        if np.ndim(state) == 0 or np.shape(state) != np.shape(next_state):
            raise ValueError(
                "state and next_state must both have shape (window_length, *frame); "
                f"got {np.shape(state)} and {np.shape(next_state)}."
            )
        reward, discount = Real()("reward", reward), Real(0, 1)("discount", discount)
        frames = np.concatenate([state, next_state])
        length = len(frames) // 2
        pool = self._open(frames[0], length).pool
        ids = tuple(pool.put(frame) for frame in frames)
        self._store((ids[:length], ids[length:]), action, reward, discount, None)
        pool.release(ids)

    def sample(self, batch_size: int, step: int = 0, nb_batches: int = 1) -> Batch:
        """Draws `nb_batches` batches, laid end to end. `step` sets the importance exponent."""
        storage = self._storage
        if storage is None or not len(storage):
            raise ValueError("The memory is empty. Add transitions before sampling.")
        count = batch_size * nb_batches
        drawn, chances = self.sampler.sample(self.priorities, count, self.rng)
        slots = np.asarray(drawn)
        if slots.shape != (count,) or slots.min() < 0 or slots.max() >= len(storage):
            raise ValueError(
                f"{type(self.sampler).__name__}.sample must return {count} slots "
                f"from 0 to {len(storage) - 1}; got {slots}."
            )
        # Dealt out like cards, so that each batch spans a draw that comes in sorted order.
        slots = slots.reshape(batch_size, nb_batches).T.ravel()
        weights = np.ones(count, np.float32)
        if self.enable_is and chances is not None:
            # (N P)^-beta, divided by the batch's largest.
            dealt = np.reshape(chances, (batch_size, nb_batches)).T
            weights[:] = ((dealt.min(axis=1, keepdims=True) / dealt) ** self.beta(step)).ravel()
        rows = storage.rows.take(slots)
        return Batch(
            windows=storage.windows(rows),
            actions=rows["action"],
            rewards=rows["reward"],
            discounts=rows["discount"],
            weights=weights,
            forbidden=None if storage.forbidden is None else storage.forbidden[slots],
            slots=slots,
            serials=rows["serial"],
        )

    def update(self, batch: Batch, errors: Any) -> None:
        """Sets priorities to |error| + 0.0001, except in slots overwritten since `sample`."""
        priorities = np.abs(errors, dtype=np.float64) + MIN_PRIORITY
        if priorities.shape != batch.slots.shape or not np.isfinite(priorities).all():
            raise ValueError(f"errors must be {len(batch.slots)} finite numbers; got {errors}.")
        assert self._storage is not None
        current = self._storage.rows["serial"][batch.slots] == batch.serials
        slots, priorities = batch.slots[current], priorities[current]
        self._max_priority = float(priorities.max(initial=self._max_priority))
        self._set_priorities(slots, priorities)

    def get_config(self) -> dict[str, Any]:
        """This memory in terms of the agent's settings."""
        return {
            "memory_type": "replay" if type(self.sampler) is UniformSampler else "custom",
            "memory_max_size": self.capacity,
            "per_enable_is": self.enable_is,
            "per_beta_initial": self.beta_initial,
            "per_beta_steps": self.beta_steps,
            "per_eviction": "oldest",
        }

    def get_state(self) -> dict[str, Any]:
        return {
            "rng": self.rng.bit_generator.state,
            "max_priority": self._max_priority,
            "priorities": self.priorities,
            "storage": None if self._storage is None else self._storage.get_state(),
            "sampler": self.sampler.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state["rng"]
        self._max_priority = state["max_priority"]
        self._storage = None
        if (stored := state["storage"]) is not None:
            self._open(stored["blank"], stored["window_length"]).set_state(stored)
            self._set_priorities(np.arange(len(self)), np.array(state["priorities"]))
        self.sampler.set_state(state["sampler"])

    def _open(self, frame: np.ndarray, window_length: int) -> Storage:
        """The storage, allocated when the first frame shows its shape and dtype."""
        if self._storage is None:
            ram.require_room(self.capacity, self._bytes_for(frame.nbytes, window_length))
            self._priorities = np.zeros(self.capacity)
            self.sampler.reset(self.capacity)
            self._storage = Storage(self.capacity, frame, window_length)
        if window_length != self._storage.window_length:
            raise ValueError(
                f"This memory holds windows of {self._storage.window_length} frames; "
                f"got window_length={window_length}."
            )
        return self._storage

    def _store(
        self,
        windows: tuple[Window, Window],
        action: int,
        reward: float,
        discount: float,
        next_mask: np.ndarray | None,
    ) -> None:
        storage = self._storage
        assert storage is not None
        slot = self.sampler.evict() if storage.nb_added >= self.capacity else None
        if slot is None:
            slot = storage.nb_added % self.capacity
        storage.write(slot, windows, action, reward, discount, next_mask)
        # The highest priority so far, so that a new transition is soon replayed.
        self._set_priorities(np.array([slot]), np.array([self._max_priority]))

    def _set_priorities(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._priorities[slots] = priorities
        self.sampler.update(slots, priorities)

    def _bytes_for(self, frame_bytes: int, window_length: int) -> int:
        shared = self.get_config()["per_eviction"] == "oldest"
        return ram.bytes_when_full(self.capacity, frame_bytes, window_length, shared)
