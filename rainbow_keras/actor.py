"""Choosing actions for a batch of envs: a window of frames per lane, one network call, a policy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_keras.learning.learner import Learner
from rainbow_keras.observations import Codec

Mask = np.ndarray | None  # True for each legal action


@dataclass(slots=True)
class Decision:
    """An action, and what came of it over the `action_interval` steps that it is held."""

    action: int
    frame: np.ndarray
    reward: float = 0.0
    nb_steps: int = 0


class Actor:
    """Acts without learning. One env is a batch of one."""

    _windows: np.ndarray | None  # made when the first frame shows its dtype

    def __init__(self, learner: Learner, codec: Codec, policy: Any, nb_lanes: int = 1) -> None:
        self.config = learner.config
        self.learner = learner
        self.codec = codec
        self.policy = policy
        self.step = 0
        self._make_lanes(nb_lanes)

    def begin(self, lane: int, observation: Any, mask: Mask) -> None:
        """Starts an episode. Its first windows are padded with zeros."""
        if self._windows is None:
            codec = self.codec.settled(observation)
            self.learner.feeder.check(codec, self.config.window_length)
            self.codec = codec
            self._windows = codec.zeros(len(self._masks), self.config.window_length)
        frame = self.codec.encode(observation)
        self._windows[lane] = 0
        self._windows[lane, -1] = frame
        self._masks[lane] = mask
        self._decisions[lane] = None

    def act(self, lanes: list[int]) -> list[int]:
        """An action for each of these lanes."""
        undecided = [lane for lane in lanes if self._decisions[lane] is None]
        if undecided:
            assert self._windows is not None
            q_values = self._q_values(self.learner.feeder.arrays(self.codec, self._windows))
            for lane in undecided:
                action = self._choose(q_values[lane], self._masks[lane])
                self._decisions[lane] = Decision(action, self._windows[lane, -1, ...])
        return [self._decision(lane).action for lane in lanes]

    def catch_up(self) -> None:
        """Does what need not be done before the env gets its actions."""

    def observe(
        self, lane: int, reward: float, observation: Any, mask: Mask, terminal: bool
    ) -> None:
        """Takes the result of a step. After a terminal, the observation may be None."""
        decision = self._decision(lane)
        if observation is not None or not terminal:
            decision.frame = self.codec.encode(observation)
        decision.reward += reward
        decision.nb_steps += 1
        self._masks[lane] = mask
        illegal_now = mask is not None and not mask[decision.action]
        if terminal or illegal_now or decision.nb_steps == self.config.action_interval:
            self._conclude(lane, decision, terminal)

    def end(self, lane: int) -> None:
        """Ends the lane's episode where it stands."""
        decision = self._decisions[lane]
        if decision is not None and decision.nb_steps:
            self._conclude(lane, decision, terminal=False)
        self._decisions[lane] = None

    def count_step(self) -> list[float]:
        """Counts one step, and returns the learner's metrics for it."""
        self.step += 1
        return self.no_metrics()

    def logged_step(self, nb_episode_steps: int) -> int:
        """An episode's `nb_steps`. In keras-rl's test logs, that is the episode's own length."""
        return nb_episode_steps

    def no_metrics(self) -> list[float]:
        return [np.nan] * len(self.learner.metrics_names)

    def _make_lanes(self, nb_lanes: int) -> None:
        self._windows = None
        self._masks: list[Mask] = [None] * nb_lanes
        self._decisions: list[Decision | None] = [None] * nb_lanes

    def _q_values(self, windows: list[np.ndarray]) -> np.ndarray:
        return self.learner.q_values(windows, explore=False)

    def _choose(self, q_values: np.ndarray, mask: Mask) -> int:
        if mask is None:
            return int(self.policy.select_action(q_values=q_values))
        # Showing a policy only the legal actions makes the mask hold for any policy.
        legal = np.flatnonzero(mask)
        return int(legal[self.policy.select_action(q_values=q_values[legal])])

    def _conclude(self, lane: int, decision: Decision, terminal: bool) -> None:
        assert self._windows is not None
        window = self._windows[lane]
        window[:-1] = window[1:]
        window[-1] = decision.frame
        self._decisions[lane] = None

    def _decision(self, lane: int) -> Decision:
        decision = self._decisions[lane]
        assert decision is not None, "the lane has not acted"
        return decision


def read_mask(mask: Any, nb_actions: int, may_be_empty: bool = False) -> Mask:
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
