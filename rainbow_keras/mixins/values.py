"""Asking an agent what it expects: Q-values, and distributions of returns."""

from collections.abc import Sequence

import numpy as np

from rainbow_keras.mixins.base import AgentBase
from rainbow_keras.type_aliases import Action, Observation

Window = Sequence[Observation] | np.ndarray | dict[str, Sequence]  # oldest observation first


class ValuesMixin(AgentBase):
    def compute_q_values(self, state: Window) -> np.ndarray:
        """The Q-value of each action, without noise.

        Args:
            state: one window of `window_length` processed observations, oldest first.

        Example:
            >>> agent.compute_q_values([observation])
            array([12.5, 13.1], dtype=float32)
        """
        return self.compute_batch_q_values([state])[0]

    def compute_batch_q_values(self, state_batch: Sequence[Window] | np.ndarray) -> np.ndarray:
        """The Q-values for many windows, as (windows, nb_actions).

        Args:
            state_batch: the windows.
        """
        return self._learner.online.q_values(self._as_frames(state_batch))

    def compute_episode_q_values(
        self,
        observations: Sequence[Observation],
        actions: Sequence[Action],
        rewards: Sequence[float],
    ) -> np.ndarray:
        """A recurrent agent's Q-values at each observation of an episode, from its start.

        Args:
            observations: processed ones.
            actions: one between each two observations, as `forward` returns them.
            rewards: one for each action.
        """
        if not len(observations) - 1 == len(actions) == len(rewards):
            raise ValueError("Give one action and one reward between each two observations.")
        frames = self._encoded(observations)
        actions = [self.config.actions.from_indices("An action", action) for action in actions]
        return self._learner.online.episode_q_values(frames, actions, rewards)

    def compute_distribution(self, state: Window) -> tuple[np.ndarray, np.ndarray]:
        """C51's atoms, and their probabilities as (nb_actions, nb_atoms).

        Args:
            state: one window, as for `compute_q_values`.
        """
        if not self.config.enable_c51:
            raise ValueError("Only an agent with enable_c51=True has atoms; see compute_quantiles.")
        online = self._learner.online
        return online.head.scale.atoms(), online.distributions(self._as_frames([state]))[0]

    def compute_quantiles(self, state: Window) -> np.ndarray:
        """The quantiles of the return, as (nb_actions, nb_quantiles).

        Args:
            state: one window, as for `compute_q_values`.
        """
        if not self.config.has_quantiles:
            raise ValueError("Quantiles need enable_quantiles=True or enable_iqn=True.")
        return self._learner.online.distributions(self._as_frames([state]))[0]

    def _as_frames(self, windows: Sequence[Window] | np.ndarray) -> np.ndarray:
        return np.stack([self._encoded(self._observations_in(window)) for window in windows])

    def _observations_in(self, window: Window) -> Sequence[Observation] | np.ndarray:
        if isinstance(window, dict):
            rows = zip(*window.values(), strict=True)
            window = [dict(zip(window, row, strict=True)) for row in rows]
        if not hasattr(window, "__len__") or len(window) != self.config.window_length:
            raise ValueError(
                f"state must be one window: window_length={self.config.window_length} "
                "observations, shaped (window_length, *input_shape). For a window of 1, pass "
                "[observation]."
            )
        return window

    def _encoded(self, observations: Sequence[Observation] | np.ndarray) -> np.ndarray:
        known = self._trainer.actor.codec
        codec = known.settled(observations[-1])
        if not known.fields:  # the user's model has not been checked against an observation yet
            self._learner.online.accept(codec)
        return np.stack([codec.encode(observation) for observation in observations])
