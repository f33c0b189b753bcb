"""The Breakout article's `ReplayBuffer`. The names of its methods are Sebastian Theiler's."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from rainbow_keras.articles.frames import FRAME_SHAPE
from rainbow_keras.checks import Real, Whole, flag
from rainbow_keras.memory import ReplayMemory
from rainbow_keras.memory.proportional import ProportionalSampler
from rainbow_keras.transition import Transition
from rainbow_keras.type_aliases import Settings, State

_GAMMA = 0.99  # for an agent that learns from this buffer, as in Theiler's settings

Minibatch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class ReplayBuffer(ReplayMemory):
    """Uniform or prioritized replay of frames. Use it by itself, or give it to `Agent`.

    It stores each frame once, and takes its RAM when the first frame arrives.

    Args:
        size: how many transitions it keeps.
        batch_size: how many of them a minibatch holds.
        input_shape: a frame's height and width.
        history_length: the number of frames in a state.
        use_per: whether to replay transitions with large errors more often.
        priority_scale: the exponent of the priorities, from 0 for uniform replay to 1.
        seed: makes the draws repeatable.

    Example:
        buffer = ReplayBuffer(size=1_000, use_per=True)
        for step in range(10):
            buffer.add_experience(action=1, frame=np.zeros((84, 84), np.uint8), reward=0.0)
        (states, actions, rewards, new_states, terminals), weights, indices = buffer.get_minibatch()
        buffer.set_priorities(indices, errors=np.ones(32))
    """

    def __init__(
        self,
        size: int = 1_000_000,
        batch_size: int = 32,
        input_shape: tuple[int, int] = FRAME_SHAPE,
        history_length: int = 4,
        use_per: bool = False,
        priority_scale: float = 0.7,
        *,
        seed: int | None = None,
    ) -> None:
        self.use_per = flag("use_per", use_per)
        self.priority_scale = Real(0, 1)("priority_scale", priority_scale)
        sampler = ProportionalSampler(priority_scale) if use_per else None
        super().__init__(size, sampler=sampler, enable_is=use_per, seed=seed)
        self.batch_size = Whole()("batch_size", batch_size)
        self.input_shape = tuple(input_shape)
        self.history_length = Whole()("history_length", history_length)
        self._recent_frames: deque[int] = deque()  # their ids in the memory, oldest first
        self._drawn_serials: dict[int, int] = {}  # by slot, so that a reused slot is noticed

    def add_experience(
        self,
        action: int,
        frame: ArrayLike,
        reward: float,
        terminal: bool = False,
        clip_reward: bool = True,
    ) -> None:
        """Stores one step. The first `history_length` frames of an episode only fill its state.

        Args:
            action: the action that was taken.
            frame: the frame that followed it, as `GameWrapper.step` returns it.
            reward: the reward that followed it.
            terminal: whether the episode, or a life, ended here.
            clip_reward: whether to keep only the reward's sign.
        """
        frame = np.asarray(frame)
        if frame.shape not in (self.input_shape, (*self.input_shape, 1)):
            raise ValueError(f"frame must have the shape {self.input_shape}; got {frame.shape}.")
        frame = frame.reshape(self.input_shape)
        action = Whole(0)("action", action)
        reward = Real()("reward", reward)
        if clip_reward:
            reward = float(np.sign(reward))

        pool = self.open(frame, self.history_length).pool
        self._recent_frames.append(pool.put(frame))
        if len(self._recent_frames) > self.history_length:
            frames = tuple(self._recent_frames)
            discount = 0.0 if terminal else _GAMMA
            self.store(Transition(frames[:-1], frames[1:], action, reward, discount))
            pool.release([self._recent_frames.popleft()])
        if terminal:
            pool.release(self._recent_frames)
            self._recent_frames.clear()

    def get_minibatch(
        self, batch_size: int | None = None, priority_scale: float | None = None
    ) -> Minibatch | tuple[Minibatch, np.ndarray, np.ndarray]:
        """Draws (states, actions, rewards, new_states, terminals).

        The frames of a state are on its last axis, as in `GameWrapper.state`.

        Args:
            batch_size: how many transitions to draw. The default is the buffer's own.
            priority_scale: replaces the buffer's own from now on.

        Returns:
            The five arrays. With `use_per`, it returns them as one tuple, then their importance
            weights at a beta of 1, and then the indices for `set_priorities`.
        """
        if priority_scale is not None:
            self._set_priority_scale(priority_scale)
        batch_size = Whole()("batch_size", self.batch_size if batch_size is None else batch_size)
        batch = self.sample(batch_size, step=self.beta_steps)
        states = np.moveaxis(batch.states, 1, -1)
        new_states = np.moveaxis(batch.next_states, 1, -1)
        minibatch = (states, batch.actions, batch.rewards, new_states, batch.discounts == 0)
        if not self.use_per:
            return minibatch
        self._drawn_serials.update(zip(batch.slots.tolist(), batch.serials.tolist(), strict=True))
        return minibatch, batch.weights, batch.slots

    def set_priorities(self, indices: ArrayLike, errors: ArrayLike, offset: float = 0.1) -> None:
        """Sets the priorities of drawn transitions to |error| + offset.

        Args:
            indices: as `get_minibatch` returned them.
            errors: the TD error of each.
            offset: keeps a transition with no error from never being drawn again.
        """
        slots = np.ravel(indices)
        if not all(slot in self._drawn_serials for slot in slots.tolist()):
            raise ValueError("indices must come from get_minibatch, of a buffer with use_per=True.")
        serials = np.array([self._drawn_serials[slot] for slot in slots.tolist()])
        priorities = np.abs(np.ravel(errors)) + Real(0)("offset", offset)
        self.set_errors(slots, serials, priorities)

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        config = super().get_config()
        if self.use_per:
            config |= {"memory_type": "per_proportional", "per_alpha": self.priority_scale}
        return config

    def set_state(self, state: State) -> None:
        """Replaces all that this memory holds, and forgets the episode under way.

        Args:
            state: what `get_state` returned, for a memory of the same capacity.
        """
        super().set_state(state)
        self._recent_frames.clear()
        self._drawn_serials.clear()

    def _set_priority_scale(self, priority_scale: float) -> None:
        """The sum tree holds the priorities to this power, so a new one rewrites all of it."""
        priority_scale = Real(0, 1)("priority_scale", priority_scale)
        sampler = self.sampler
        if isinstance(sampler, ProportionalSampler) and priority_scale != sampler.alpha:
            sampler.alpha = priority_scale
            if len(self):
                sampler.update(np.arange(len(self)), self.priorities.copy())
        self.priority_scale = priority_scale
