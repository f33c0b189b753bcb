"""The replay memory: storage, a priority per slot, and a rule that samples the slots."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rainbow_keras.checks import OneOf, Real, Whole, flag
from rainbow_keras.memory import ram, sum_tree
from rainbow_keras.memory.frame_stores import guess_compressed_bytes
from rainbow_keras.memory.importance import importance_weights
from rainbow_keras.memory.priorities import MIN_PRIORITY, split_into_batches, write_priorities
from rainbow_keras.memory.sampler import Sampler, UniformSampler
from rainbow_keras.memory.size import SlotSize
from rainbow_keras.memory.storage import Storage
from rainbow_keras.memory.usage import Usage, UsageCounter
from rainbow_keras.settings.values import NEW_PRIORITIES
from rainbow_keras.transition import Transition
from rainbow_keras.type_aliases import Frame, Settings, State

_REWARD = Real()
_DISCOUNT = Real(-1, 1)  # it is negative where the next move is the opponent's
_MOST_UNINDEXED = 64  # new slots that may wait before the sampler is told of them
_GROWTH_TO_CHECK = 1.05  # the RAM is checked again once the estimate has grown by this factor


@dataclass(slots=True)
class Batch:
    """Sampled transitions, and what the memory adds to them.

    Attributes:
        windows: the states and the next states, as (2, batch size, window_length, *frame).
        transitions: each field has a row per transition. Its states are views of `windows`.
        weights: the importance weights, which are at most 1.
        slots: where each transition is stored.
        serials: 1 for the first transition ever added, 2 for the second, and so on.
    """

    windows: np.ndarray
    transitions: Transition
    weights: np.ndarray
    slots: np.ndarray
    serials: np.ndarray

    @property
    def states(self) -> np.ndarray:
        return self.transitions.state

    @property
    def actions(self) -> np.ndarray:
        return self.transitions.action

    @property
    def rewards(self) -> np.ndarray:
        return self.transitions.reward

    @property
    def discounts(self) -> np.ndarray:
        return self.transitions.discount

    @property
    def next_states(self) -> np.ndarray:
        return self.transitions.next_state


# Gives the TD error of each transition in a batch, under the networks as they are now.
Scorer: TypeAlias = Callable[[Batch], np.ndarray]


class ReplayMemory:
    """Uniform replay, or with `sampler=`, replay by any rule.

    Each transition lies in a slot, which is an index from 0 to `capacity` - 1.

    Args:
        capacity: the number of transitions that it keeps.
        sampler: the sampling rule. By default, every transition is equally likely.
        beta_initial: beta, the exponent of the importance weights, at step 0.
        beta_steps: the number of steps over which beta rises to 1.
        enable_is: whether batches carry importance weights.
        new_priority: a new transition gets the highest priority seen so far ("max_ever"), or the
            highest that is stored now ("max_stored").
        seed: the seed of the draws, for use on its own. An agent reseeds its memory.

    Example:
        memory = ReplayMemory(1_000, seed=0)
        memory.add(state=[[0.0]], action=1, reward=0.5, next_state=[[1.0]], discount=0.99)
        batch = memory.sample(32)
        print(batch.states, batch.actions, batch.rewards)
    """

    # Whether several batches may be drawn before the errors of the first come back.
    can_sample_ahead = True
    # The largest number of new frames that a slot brings. A sequence brings many.
    frames_per_slot = 1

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
        self.beta_initial = Real(0, 1)("beta_initial", beta_initial)
        self.beta_steps = Whole()("beta_steps", beta_steps)
        self.enable_is = flag("enable_is", enable_is)
        self.new_priority = OneOf(NEW_PRIORITIES)("new_priority", new_priority)
        self.rng = np.random.default_rng(seed)
        self.compress_frames: bool | None = None  # an agent passes on its setting
        self._sampler = UniformSampler() if sampler is None else sampler
        self._max_priority = 1.0  # the highest so far
        self._unindexed: list[int] = []  # new slots; the sampler is told of many in one call
        self._expected_priorities: deque[float] = deque()  # of the transitions that come next

        # `_allocate` replaces these once the first frame shows that the memory fits into RAM.
        self._storage: Storage | None = None
        self._priorities = np.zeros(0)
        self._read_only_priorities = np.zeros(0)
        self._max_tree: sum_tree.MaxTree | None = None
        self._usage = UsageCounter(1)

        self._slot_size = SlotSize()
        self._checked_bytes = 0  # the largest estimate that was found to fit

    def __len__(self) -> int:
        return min(self.nb_added, self.capacity)

    @property
    def nb_added(self) -> int:
        """The number of transitions ever added, also counting those that have left."""
        return 0 if self._storage is None else self._storage.nb_added

    @property
    def nb_entries(self) -> int:
        """keras-rl's name for `len(memory)`."""
        return len(self)

    @property
    def sampler(self) -> Sampler:
        """The sampling rule, brought up to date with every stored transition."""
        self._index_new_slots()
        return self._sampler

    @property
    def priorities(self) -> np.ndarray:
        """Each stored slot's priority, before any exponent. It is read-only."""
        return self._read_only_priorities[: len(self)]

    @property
    def nbytes(self) -> int:
        """An estimate of the RAM that it takes when full, from what it has been given so far.

        It is 0 until the first frame. Action masks and recurrent states count once a transition
        that has them is stored.
        """
        if self._storage is None:
            return 0
        frame_bytes = self._storage.pool.store.frame_bytes
        frames_seen = self._storage.frames_per_transition()
        return self._slot_size.bytes_when_full(self.capacity, frame_bytes, frames_seen)

    def usage(self) -> Usage:
        """Returns how often transitions have been replayed, and how old they were when drawn."""
        return self._usage.read(len(self))

    def beta(self, step: int) -> float:
        """Returns the exponent of the importance weights.

        Args:
            step: the number of training steps so far.
        """
        return min(1.0, self.beta_initial + (1 - self.beta_initial) * step / self.beta_steps)

    def add(
        self, state: ArrayLike, action: int, reward: float, next_state: ArrayLike, discount: float
    ) -> int:
        """Stores one transition, and returns its slot.

        This stores every frame of both windows. An agent fills its memory by episode instead,
        which stores each frame once.

        Args:
            state: a window of observations, shaped (window_length, *frame).
            action: the index of the action taken.
            reward: the reward that followed.
            next_state: the window that followed, of the same shape.
            discount: 0 after a termination, and otherwise gamma^k for a transition of k steps.
        """
        state = np.asarray(state)
        next_state = np.asarray(next_state)
        if state.ndim == 0 or state.shape != next_state.shape:
            raise ValueError(
                "state and next_state must both have shape (window_length, *frame); "
                f"got {state.shape} and {next_state.shape}."
            )
        reward = _REWARD("reward", reward)
        discount = _DISCOUNT("discount", discount)
        window_length = len(state)
        frames = np.concatenate([state, next_state])
        pool = self.open(frames[0], window_length, new_frames=len(frames)).pool
        ids = tuple(pool.put(frame) for frame in frames)
        transition = Transition(ids[:window_length], ids[window_length:], action, reward, discount)
        slot = self.store(transition)
        pool.release(ids)
        return slot

    def sample(self, batch_size: int, step: int = 0, nb_batches: int = 1) -> Batch:
        """Draws transitions, with replacement.

        Args:
            batch_size: the number of transitions in a batch.
            step: the number of training steps so far, which sets beta.
            nb_batches: the number of batches. The result holds them one after the other.
        """
        if not len(self):
            raise ValueError("The memory is empty. Add transitions before sampling.")
        slots, probabilities = self._draw(batch_size * nb_batches, nb_batches)
        if probabilities is None:
            weights = np.ones(len(slots), np.float32)
        else:
            weights = importance_weights(probabilities, self.beta(step), nb_batches)
        batch = self._batch(slots, weights)
        self._usage.count_draws(slots, batch.serials, self.nb_added)
        return batch

    def update(self, batch: Batch, errors: ArrayLike) -> None:
        """Sets priorities to |error| + 0.0001, except in slots overwritten since `sample`.

        Args:
            batch: what `sample` returned.
            errors: the TD error of each of its transitions.
        """
        self.set_errors(batch.slots, batch.serials, errors)

    def set_errors(self, slots: np.ndarray, serials: np.ndarray, errors: ArrayLike) -> None:
        """Does the work of `update`, for any slots.

        Args:
            slots: the slots whose priorities change.
            serials: the serial of the transition that each error belongs to. A slot that holds
                another one by now keeps its priority.
            errors: a TD error for each slot.
        """
        assert self._storage is not None
        errors = np.asarray(errors, np.float64)
        if errors.shape != slots.shape:
            raise _bad_errors(len(slots), errors)
        written_slots, priorities, highest = write_priorities(
            self._priorities, self._storage.serials, slots, serials, errors
        )
        if math.isnan(highest):
            raise _bad_errors(len(slots), errors)
        self._max_priority = max(self._max_priority, highest)
        self._index(written_slots, priorities)

    def expect(self, errors: np.ndarray) -> None:
        """Sets the first priorities of the transitions that will be stored next.

        Args:
            errors: their TD errors, as the actor that played them has computed them.
        """
        self._expected_priorities = deque((np.abs(errors, dtype=float) + MIN_PRIORITY).tolist())

    def slots_by_age(self) -> np.ndarray:
        """Returns the slots in use, with that of the oldest transition first."""
        assert self._storage is not None
        return np.argsort(self._storage.serials[: len(self)])

    def batch_at(self, slots: np.ndarray) -> Batch:
        """Returns stored transitions, without counting them as replayed.

        Args:
            slots: the transitions' slots.
        """
        return self._batch(slots, np.ones(len(slots), np.float32))

    def errors_at(self, slots: np.ndarray, errors_of: Scorer, batch_size: int) -> np.ndarray:
        """Returns the present TD errors of stored transitions.

        Args:
            slots: the transitions' slots.
            errors_of: a function from a batch to its TD errors.
            batch_size: the number of transitions in each call of that function.
        """
        # The last batch is filled up with repeats, because each new size compiles a new function.
        nb_batches = math.ceil(len(slots) / batch_size)
        slots_by_batch = np.resize(slots, (nb_batches, batch_size))
        errors = [errors_of(self.batch_at(row)) for row in slots_by_batch]
        return np.ravel(errors)[: len(slots)]

    def end_episode(self, errors_of: Scorer) -> None:
        """An agent calls this after each episode. A subclass may compute new priorities in it.

        Args:
            errors_of: a function from a batch to its TD errors.
        """

    def end_logged_episode(self, errors_of: Scorer) -> None:
        """An agent calls this in place of `end_episode`, after an episode from `add_episode`.

        Many of those may come in a row, with no change to the networks between them.

        Args:
            errors_of: a function from a batch to its TD errors.
        """
        self.end_episode(errors_of)

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        return {
            "memory_type": "replay" if type(self.sampler) is UniformSampler else "custom",
            "memory_max_size": self.capacity,
            "per_enable_is": self.enable_is,
            "per_beta_initial": self.beta_initial,
            "per_beta_steps": self.beta_steps,
            "per_eviction": "oldest",
            "per_new_priority": self.new_priority,
        }

    def get_state(self) -> State:
        """Returns what a checkpoint keeps of this memory."""
        return {
            "rng": self.rng.bit_generator.state,
            "max_priority": self._max_priority,
            "priorities": self.priorities,
            "storage": None if self._storage is None else self._storage.get_state(),
            "sampler": self.sampler.get_state(),
            "usage": self._usage.get_state(len(self)),
        }

    def set_state(self, state: State) -> None:
        """Replaces all that this memory holds.

        Args:
            state: what `get_state` returned, for a memory of the same capacity.
        """
        self.rng.bit_generator.state = state["rng"]
        self._max_priority = state["max_priority"]
        self._storage = None
        self._unindexed = []
        self._checked_bytes = 0
        stored = state["storage"]
        if stored is not None:
            storage = self.open(stored["example"], stored["window_length"])
            storage.set_state(stored)
            self._priorities[: len(self)] = state["priorities"]
            self._index(np.arange(len(self)), self._priorities[: len(self)])
            if state["usage"] is not None:
                self._usage.set_state(state["usage"])
        if state["sampler"] is not None:
            self.sampler.set_state(state["sampler"])

    def open(
        self, frame: Frame, window_length: int, *, new_frames: int = 0, all_frames: int = 0
    ) -> Storage:
        """Returns the storage, for a writer. The first call allocates it.

        Args:
            frame: an example, which shows the shape and the dtype of all frames.
            window_length: the number of frames in a state.
            new_frames: how many frames each of the writer's transitions adds to those before it.
                The default is `frames_per_slot`. This and the next argument serve `nbytes`.
            all_frames: how many different frames each refers to. The default is two windows.
        """
        self._slot_size.new_frames = new_frames or self.frames_per_slot
        self._slot_size.all_frames = all_frames or 2 * window_length
        if self._storage is None:
            self._storage = self._allocate(frame, window_length)
        if window_length != self._storage.window_length:
            raise ValueError(
                f"This memory holds windows of {self._storage.window_length} frames; "
                f"got window_length={window_length}."
            )
        return self._storage

    def store(self, transition: Transition) -> int:
        """Keeps one transition from a writer, and returns its slot.

        Args:
            transition: its states are the ids of frames that are in the storage's pool already.
        """
        storage = self._storage
        assert storage is not None
        # The estimate improves as frames come in, so it is renewed at each power of 2.
        if storage.nb_added.bit_count() == 1:
            self._require_room(self.nbytes, self._bytes_taken())
        slot = storage.nb_added
        if storage.nb_added >= self.capacity:
            slot = self._evict(oldest=storage.nb_added % self.capacity)
        self._priorities[slot] = self._new_priority()
        storage.write(slot, transition)
        self._unindexed.append(slot)
        # The tree of maxima cannot wait, since it gives the next transition's priority.
        if self._max_tree is not None or len(self._unindexed) == _MOST_UNINDEXED:
            self._index_new_slots()
        return slot

    def _allocate(self, frame: Frame, window_length: int) -> Storage:
        """Makes everything whose size grows with the capacity, or refuses for lack of RAM."""
        size = self._slot_size
        size.row_bytes = 8 * window_length + 12  # two windows of ids, action, reward and discount
        size.index_bytes = self._sampler.bytes_per_slot
        if self.new_priority == "max_stored":
            size.index_bytes += sum_tree.BYTES_PER_SLOT
        size.shares_frames = self.get_config()["per_eviction"] == "oldest"
        plain_bytes = size.bytes_when_full(self.capacity, frame.nbytes)
        compressed_bytes = size.bytes_when_full(self.capacity, guess_compressed_bytes(frame))
        compress = self.compress_frames
        if compress is None:
            compress = ram.should_compress(plain_bytes, compressed_bytes)
        self._require_room(compressed_bytes if compress else plain_bytes)

        self._priorities = np.zeros(self.capacity)
        self._read_only_priorities = self._priorities.view()
        self._read_only_priorities.flags.writeable = False
        self._usage = UsageCounter(self.capacity)
        if self.new_priority == "max_stored":
            self._max_tree = sum_tree.MaxTree(self.capacity)
        self.sampler.reset(self.capacity)
        return Storage(self.capacity, frame, window_length, compress, self._require_room_for_rows)

    def _require_room_for_rows(self, row_bytes: int) -> None:
        taken = self._bytes_taken()
        self._slot_size.row_bytes = row_bytes
        self._require_room(self.nbytes, taken)

    def _bytes_taken(self) -> int:
        return self.nbytes * len(self) // self.capacity

    def _require_room(self, needed: int, taken: int = 0) -> None:
        """Refuses to go on if the full memory would not fit into RAM."""
        # An estimate that has passed is not checked again, so that another program's brief need
        # for RAM does not end a run.
        if needed > _GROWTH_TO_CHECK * self._checked_bytes:
            ram.require_room(self.capacity, needed, taken)
            self._checked_bytes = needed

    def _draw(self, count: int, nb_batches: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Asks the sampler, which may be a user's, and checks its answer.

        Returns the slots batch by batch, and their probabilities if importance weights are due.
        """
        priorities = self.priorities
        drawn, probabilities = self.sampler.sample(priorities, count, self.rng)
        drawn = np.asarray(drawn)
        is_valid = drawn.shape == (count,) and drawn.dtype.kind in "iu"
        if self.enable_is and probabilities is not None:
            probabilities = np.asarray(probabilities, float)
            is_valid = is_valid and probabilities.shape == drawn.shape
        else:
            probabilities = None
        if is_valid:
            slots, is_valid = split_into_batches(drawn, nb_batches, len(priorities))
        if not is_valid:
            raise ValueError(
                f"{type(self.sampler).__name__}.sample must return {count} slots "
                f"from 0 to {len(priorities) - 1}, and a chance for each or None; got {drawn}."
            )
        return slots, probabilities

    def _evict(self, oldest: int) -> int:
        """Returns the slot that a full memory overwrites next."""
        slot = None
        # Reading `self.sampler` updates its index, which is wasted on a rule that never chooses.
        if type(self._sampler).evict is not Sampler.evict:
            slot = self.sampler.evict()
        if slot is None:
            slot = oldest
        self._usage.count_eviction(slot)
        return slot

    def _new_priority(self) -> float:
        """A new transition's priority is high unless it is known, so that it is soon replayed."""
        if self._expected_priorities:
            return self._expected_priorities.popleft()
        if self._max_tree is None:
            return self._max_priority
        return self._max_tree.highest or 1.0  # the tree of an empty memory holds 0

    def _index_new_slots(self) -> None:
        if self._unindexed:
            slots = np.array(self._unindexed)
            self._unindexed = []
            self._index(slots, self._priorities[slots])

    def _index(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        """Passes new priorities on to the sampler, and to the tree of maxima."""
        self._sampler.update(slots, priorities)
        if self._max_tree is not None:
            self._max_tree.set(slots, priorities)

    def _batch(self, slots: np.ndarray, weights: np.ndarray) -> Batch:
        assert self._storage is not None
        windows, transitions = self._storage.read(slots)
        return Batch(windows, transitions, weights, slots, self._storage.serials[slots])


def _bad_errors(count: int, errors: np.ndarray) -> ValueError:
    return ValueError(f"errors must be {count} finite numbers; got {errors}.")
