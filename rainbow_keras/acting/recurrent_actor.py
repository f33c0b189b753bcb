"""An actor that remembers: each lane carries a state from one decision to the next."""

from typing import Any

import numpy as np

from rainbow_keras.acting.actor import Actor, Decision, OpenWriter, QFunction
from rainbow_keras.acting.validation import Mask
from rainbow_keras.observations import Codec
from rainbow_keras.settings.groups import ActingSettings
from rainbow_keras.transition import Transition


class RecurrentActor(Actor):
    """A lane's carry is the network's state, and then its last action (one-hot) and reward."""

    _q_function: Any  # a RecurrentQFunction

    def reset(self, nb_lanes: int) -> None:
        super().reset(nb_lanes)
        self._carries = np.zeros((nb_lanes, self._settings.recurrent_state_size), np.float32)

    def begin(self, lane: int, observation: Any, mask: Mask) -> None:
        super().begin(lane, observation, mask)
        self._carries[lane] = 0

    def _ask(self) -> np.ndarray:
        explore = bool(self._open_writer)
        q_values, self._states = self._q_function.step(self._windows, self._carries, explore)
        return q_values

    def _complete(self, lane: int, decision: Decision) -> Transition:
        step = (
            super()._complete(lane, decision)._replace(recurrent_state=self._carries[lane].copy())
        )
        chosen = self._settings.actions.one_hot(decision.action)
        self._carries[lane] = np.concatenate([self._states[lane], chosen, [decision.reward]])
        return step

    def _untold_reward(self) -> float:
        if (reward := self._q_function.only_reward()) is None:
            raise ValueError(
                "This agent remembers its rewards, and they varied in training. Pass the last "
                "step's: act(observation, reward=reward). Call reset_states() between episodes."
            )
        return reward / self._settings.action_interval


def make_actor(
    q_function: QFunction,
    codec: Codec,
    policy: Any,
    settings: ActingSettings,
    open_writer: OpenWriter | None = None,
) -> Actor:
    kind = RecurrentActor if settings.enable_recurrence else Actor
    return kind(q_function, codec, policy, settings, open_writer)
