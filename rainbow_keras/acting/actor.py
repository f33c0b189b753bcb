"""Choosing actions for a batch of envs: a window of frames per lane, one network call, a policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rainbow_keras.acting.action_selector import BranchChooser, Chooser, new_chooser
from rainbow_keras.acting.validation import Mask
from rainbow_keras.actions import Action
from rainbow_keras.observations import Codec
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.transition import Transition


class QFunction(Protocol):
    def accept(self, codec: Codec) -> None:
        """Gets ready for this codec's frames, or refuses them."""

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        """(batch, nb_actions). While exploring, noisy layers give each row its own noise."""


class Writer(Protocol):
    """Where one episode's steps go: the one way into a memory."""

    def append(self, step: Transition) -> None: ...

    def cut(self) -> None: ...

    def close(self) -> None: ...


OpenWriter = Callable[[np.ndarray], Writer]  # takes the episode's first frame


@dataclass(slots=True)
class Decision:
    """An action, and what came of it over the `action_interval` steps that it is held."""

    action: Action
    mask: Mask
    reward: float = 0.0
    nb_steps: int = 0
    next_frame: Any = None
    next_mask: Mask = None
    terminal: bool = False
    turn_passes: bool = False  # to the other player

    def add(self, reward: float, frame: np.ndarray, mask: Mask, terminal: bool) -> None:
        self.reward, self.nb_steps = self.reward + reward, self.nb_steps + 1
        self.next_frame, self.next_mask, self.terminal = frame, mask, terminal

    def is_over(self, settings: ActingSettings) -> bool:
        if self.terminal or self.nb_steps == settings.action_interval:
            return True
        return not (self.next_mask is None or settings.actions.allows(self.next_mask, self.action))

    def as_transition(self, settings: ActingSettings) -> Transition:
        # The next state's value is for whoever moves in it. The other player's counts against us.
        discount = 0.0 if self.terminal else -settings.gamma if self.turn_passes else settings.gamma
        forbidden = None if self.mask is None else ~self.mask
        next_illegal_actions = None if self.next_mask is None else ~self.next_mask
        return Transition(
            None,
            self.next_frame,
            self.action,
            self.reward,
            discount,
            forbidden,
            next_illegal_actions,
        )


@dataclass(slots=True)
class _Episode:
    writer: Writer | None
    mask: Mask
    frame: np.ndarray
    chooser: Chooser | BranchChooser
    decision: Decision | None = None
    nb_steps: int = 0


class Actor:
    """One env is a batch of one. Given `open_writer`, it explores, and passes on what it sees."""

    _windows: Any  # made when the first frame shows its dtype

    def __init__(
        self,
        q_function: QFunction,
        codec: Codec,
        policy: Any,
        settings: ActingSettings,
        open_writer: OpenWriter | None = None,
    ) -> None:
        self.codec, self.policy = codec, policy
        self._q_function, self._settings, self._open_writer = q_function, settings, open_writer
        self.is_guessing = False  # while the network is too new for its best action to mean much
        self._episodes: dict[int, _Episode] = {}  # by lane
        self.reset(1)

    def reset(self, nb_lanes: int) -> None:
        """Ends the episodes under way, and gets ready for this many envs."""
        for lane in list(self._episodes):
            self.end(lane)
        self._nb_lanes, self._windows = nb_lanes, None

    def begin(self, lane: int, observation: Any, mask: Mask) -> None:
        """Starts an episode. Its first windows are padded with zeros."""
        if self._windows is None:
            codec = self.codec.settled(observation)
            self._q_function.accept(codec)
            self.codec = codec
            self._windows = codec.zeros(self._nb_lanes, self._settings.window_length)
        frame = self.codec.encode(observation)
        self._windows[lane] = 0
        self._windows[lane, -1] = frame
        writer = self._open_writer(frame) if self._open_writer else None
        self._episodes[lane] = _Episode(writer, mask, frame, new_chooser(self._settings.actions))

    def windows_for(self, lanes: list[int]) -> np.ndarray | None:
        """Every lane's window, or None if each of these lanes still holds its action."""
        for lane in lanes:
            if self._episodes[lane].decision is None:
                return self._windows
        return None

    def act(self, lanes: list[int], q_values: np.ndarray | None = None) -> list[Action]:
        """An action for each of these lanes. `q_values` are those of every lane's window."""
        actions = []
        for lane in lanes:
            episode = self._episodes[lane]
            if episode.decision is None:
                if q_values is None:
                    q_values = self._ask()
                episode.decision = Decision(self._decide(episode, q_values[lane]), episode.mask)
            actions.append(episode.decision.action)
        return actions

    def observe(
        self,
        lane: int,
        reward: float,
        observation: Any,
        mask: Mask,
        terminal: bool,
        turn_passes: bool = False,
    ) -> None:
        """Takes the result of a step. After a terminal, the observation may be None."""
        episode = self._episodes[lane]
        assert episode.decision is not None
        if observation is not None or not terminal:
            episode.frame = self.codec.encode(observation)
        episode.mask, episode.nb_steps = mask, episode.nb_steps + 1
        episode.decision.add(reward, episode.frame, mask, terminal)
        episode.decision.turn_passes = turn_passes
        if episode.decision.is_over(self._settings):
            self._conclude(lane, episode, episode.decision)

    def end(self, lane: int) -> int:
        """Ends the lane's episode where it stands. Returns its number of steps."""
        if (episode := self._episodes.pop(lane, None)) is None:
            return 0
        if episode.decision is not None and episode.decision.nb_steps:
            self._conclude(lane, episode, episode.decision)
        if episode.writer is not None:
            episode.writer.close()
        return episode.nb_steps

    def respond(self, observation: Any, mask: Mask, reward: float | None = None) -> Action:
        """The next action in a single env. Only an actor that remembers needs the last reward."""
        if self._episodes:
            reward = self._untold_reward() if reward is None else reward
            self.observe(0, reward, observation, mask, terminal=False)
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
        if not hasattr(state, "__len__") or len(state) != self._settings.window_length:
            raise ValueError(
                f"state must be one window: window_length={self._settings.window_length} "
                "observations, shaped (window_length, *input_shape). For a window of 1, pass "
                "[observation]."
            )
        codec = self.codec.settled(state[-1])
        if not self.codec.fields:
            self._q_function.accept(codec)
        return np.stack([codec.encode(frame) for frame in state])

    def _ask(self) -> np.ndarray:
        return self._q_function.q_values(self._windows, bool(self._open_writer))

    def _complete(self, lane: int, decision: Decision) -> Transition:
        return decision.as_transition(self._settings)

    def _untold_reward(self) -> float:
        return 0.0

    def _decide(self, episode: _Episode, q_values: np.ndarray) -> Action:
        chooser, mask = episode.chooser, episode.mask
        action = chooser.choose(self.policy, q_values, mask)
        writer = episode.writer if self._settings.cut_at_exploration else None
        if writer is not None and (self.is_guessing or not chooser.was_greedy(q_values, mask)):
            writer.cut()
        return action

    def _conclude(self, lane: int, episode: _Episode, decision: Decision) -> None:
        step = self._complete(lane, decision)
        if episode.writer is not None:
            episode.writer.append(step)
        window = self._windows[lane]
        if len(window) > 1:
            window[:-1] = window[1:]
        window[-1], episode.decision = episode.frame, None
