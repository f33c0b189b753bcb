"""Choosing actions for a batch of envs: a window of frames per lane, one network call, a policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rainbow_keras.config import Config
from rainbow_keras.observations import Codec

Mask = np.ndarray | None  # True for each legal action


class QFunction(Protocol):
    def accept(self, codec: Codec) -> None:
        """Gets ready for this codec's frames, or refuses them."""

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        """(batch, nb_actions). While exploring, noisy layers give each row its own noise."""


class Sink(Protocol):
    """Where one episode's experience goes: the one way into a memory."""

    def append(
        self, action: int, reward: float, next_frame: np.ndarray, terminal: bool, next_mask: Mask
    ) -> None: ...

    def cut(self) -> None: ...

    def close(self) -> None: ...


@dataclass(slots=True)
class _Lane:
    """An episode, and its latest action over the `action_interval` steps that it is held."""

    sink: Sink | None
    mask: Mask
    frame: np.ndarray
    action: int | None = None
    reward: float = 0.0
    nb_steps: int = 0
    is_empty: bool = True
    choice: int = 0  # the policy's latest
    nb_repeats: int = 0  # decisions for which that choice still stands


class Actor:
    """One env is a batch of one. Given `open_sink`, it explores, and passes on what it sees."""

    _windows: np.ndarray | None  # made when the first frame shows its dtype

    def __init__(
        self,
        q_function: QFunction,
        codec: Codec,
        policy: Any,
        config: Config,
        open_sink: Callable[[np.ndarray], Sink] | None = None,
    ) -> None:
        self.codec, self.policy = codec, policy
        self._q_function, self._config, self._open_sink = q_function, config, open_sink
        self._lanes: dict[int, _Lane] = {}
        self.reset(1)

    def reset(self, nb_lanes: int) -> None:
        """Ends the episodes under way, and gets ready for this many envs."""
        for lane in list(self._lanes):
            self.end(lane)
        self._nb_lanes, self._windows = nb_lanes, None

    def begin(self, lane: int, observation: Any, mask: Mask) -> None:
        """Starts an episode. Its first windows are padded with zeros."""
        if self._windows is None:
            codec = self.codec.settled(observation)
            self._q_function.accept(codec)
            self.codec = codec
            self._windows = codec.zeros(self._nb_lanes, self._config.window_length)
        frame = self.codec.encode(observation)
        self._windows[lane] = 0
        self._windows[lane, -1] = frame
        self._lanes[lane] = _Lane(self._open_sink(frame) if self._open_sink else None, mask, frame)

    def act(self, lanes: list[int]) -> list[int]:
        """An action for each of these lanes."""
        q_values, actions = None, []
        for lane in lanes:
            state = self._lanes[lane]
            if state.action is None:
                if q_values is None:
                    assert self._windows is not None
                    q_values = self._q_function.q_values(self._windows, bool(self._open_sink))
                state.action = self._decide(state, q_values[lane])
            actions.append(state.action)
        return actions

    def observe(
        self, lane: int, reward: float, observation: Any, mask: Mask, terminal: bool
    ) -> None:
        """Takes the result of a step. After a terminal, the observation may be None."""
        state = self._lanes[lane]
        if observation is not None or not terminal:
            state.frame = self.codec.encode(observation)
        state.reward += reward
        state.nb_steps += 1
        state.mask, state.is_empty = mask, False
        illegal_now = mask is not None and not mask[state.action]
        if terminal or illegal_now or state.nb_steps == self._config.action_interval:
            self._conclude(lane, state, terminal)

    def end(self, lane: int) -> bool:
        """Ends the lane's episode where it stands. Returns whether it had any steps."""
        state = self._lanes.pop(lane, None)
        if state is not None and state.nb_steps:
            self._conclude(lane, state, terminal=False)
        if state is not None and state.sink is not None:
            state.sink.close()
        return state is not None and not state.is_empty

    def respond(self, observation: Any, mask: Mask) -> int:
        """The next action in a single env whose rewards nobody needs."""
        if self._lanes:
            self.observe(0, 0.0, observation, mask, terminal=False)
        else:
            self.begin(0, observation, mask)
        return self.act([0])[0]

    def as_windows(self, *states: Any) -> np.ndarray:
        """A batch, from windows that are each a list of observations or a dict of lists."""
        return np.stack([self._as_window(state) for state in states])

    def _as_window(self, state: Any) -> np.ndarray:
        if isinstance(state, dict):
            rows = zip(*state.values(), strict=True)
            state = [dict(zip(state, row, strict=True)) for row in rows]
        if not hasattr(state, "__len__") or len(state) != self._config.window_length:
            raise ValueError(
                f"state must be one window: window_length={self._config.window_length} "
                "observations, shaped (window_length, *input_shape). For a window of 1, pass "
                "[observation]."
            )
        codec = self.codec.settled(state[-1])
        if not self.codec.fields:
            self._q_function.accept(codec)
        return np.stack([codec.encode(frame) for frame in state])

    def _decide(self, state: _Lane, q_values: np.ndarray) -> int:
        mask = state.mask
        if state.nb_repeats and (mask is None or mask[state.choice]):
            state.nb_repeats -= 1
        else:
            state.choice = self._choose(q_values, mask)
            state.nb_repeats = getattr(self.policy, "nb_repeats", 0)
        if self._config.cut_at_exploration and state.sink is not None:
            legal = q_values if mask is None else q_values[mask]
            if q_values[state.choice] < legal[legal.argmax()]:
                state.sink.cut()
        return state.choice

    def _choose(self, q_values: np.ndarray, mask: Mask) -> int:
        if mask is None:
            return int(self.policy.select_action(q_values=q_values))
        # Showing a policy only the legal actions makes the mask hold for any policy.
        legal = np.flatnonzero(mask)
        return int(legal[self.policy.select_action(q_values=q_values[legal])])

    def _conclude(self, lane: int, state: _Lane, terminal: bool) -> None:
        assert self._windows is not None and state.action is not None
        if state.sink is not None:
            state.sink.append(state.action, state.reward, state.frame, terminal, state.mask)
        window = self._windows[lane]
        if len(window) > 1:
            window[:-1] = window[1:]
        window[-1] = state.frame
        state.action, state.reward, state.nb_steps = None, 0.0, 0


def read_reward(reward: Any, step: int, source: str, clip: bool = False) -> float:
    try:
        value = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise TypeError(
            f"At step {step + 1:,}, {source} gave a reward of {reward!r}. It must be one number."
        ) from None
    if not math.isfinite(value):
        raise ValueError(f"At step {step + 1:,}, {source} gave a reward of {value}.")
    return min(1.0, max(-1.0, value)) if clip else value


def read_mask(
    mask: Any, nb_actions: int, may_be_empty: bool = False, observation: Any = None
) -> Mask:
    """The mask that was given, or else one within the observation, where PettingZoo has it."""
    if mask is None and isinstance(observation, dict):
        mask = observation.get("action_mask")
    if mask is None:
        return None
    if np.shape(mask) != (nb_actions,):
        raise ValueError(
            f"action_mask must have one entry for each of the {nb_actions} actions; got {mask!r}."
        )
    legal = np.array(mask, bool)
    if not (may_be_empty or legal.any()):
        raise ValueError("action_mask allows no action, but the episode has not ended.")
    return legal
