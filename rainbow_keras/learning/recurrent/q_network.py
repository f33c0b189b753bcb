"""A Q-network with a state: a step at a time to act, and a sequence at a time to learn."""

from collections.abc import Sequence
from typing import NoReturn

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled
from rainbow_keras.learning.q_network import QNetwork, RecurrentState
from rainbow_keras.learning.recurrent.sequence_batches import (
    SequenceBatches,
    Sequences,
    padded_length,
)
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks.layer_norm import LayerNormalization
from rainbow_keras.networks.naming import rename_clashing_layers
from rainbow_keras.networks.noisy import Noise
from rainbow_keras.networks.q_network import Layers, features_of
from rainbow_keras.networks.recurrence import LinearRecurrence, Peaks
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Codec
from rainbow_keras.type_aliases import Action


class RecurrentQNetwork(QNetwork):
    """`model` takes the observation, the last action and reward, and the hidden state.

    It gives the Q-values and the next hidden state. The state that an actor keeps is one row: the
    hidden state, and then the *feedback*, which is the last action (one-hot) and the last reward.
    """

    def initial_state(self) -> np.ndarray:
        return np.zeros(self._config.recurrent_state_size, np.float32)

    def step(
        self, windows: np.ndarray, states: Sequence[RecurrentState], explore: bool
    ) -> tuple[np.ndarray, Sequence[RecurrentState]]:
        draws = self.noise.draw(len(windows), self.rng) if explore else None
        both = self._compiled_step(draws, np.array(states), *self.feeder.arrays(windows))
        nb_actions = self._config.nb_actions
        return both[:, :nb_actions], list(both[:, nb_actions:])

    def feed_back(self, state: RecurrentState, action: Action, reward: float) -> np.ndarray:
        assert state is not None
        chosen = self._config.actions.one_hot(action)
        return np.concatenate([state, chosen, [reward]], dtype=np.float32)

    def assumed_reward(self) -> float:
        """The reward of every step that did not end an episode, if there has been only one."""
        if self._rewards_have_varied():
            raise ValueError(
                "This agent remembers its rewards, and they varied in training. Pass the last "
                "step's: act(observation, reward=reward). Call reset_states() between episodes."
            )
        return float(self._reward_scale.middle.numpy()) / self._config.action_interval

    def q_values(self, windows: np.ndarray) -> NoReturn:
        raise ValueError(
            "A recurrent agent's values depend on the whole episode, not on one window. Use "
            "compute_episode_q_values(observations, actions, rewards)."
        )

    def distributions(self, windows: np.ndarray) -> NoReturn:
        self.q_values(windows)

    def episode_q_values(
        self, frames: np.ndarray, actions: Sequence[Action], rewards: Sequence[float]
    ) -> np.ndarray:
        """For each frame of an episode so far, by the pass that updates take."""
        length = padded_length(len(frames))
        feedback = np.zeros((length - 1, self._config.nb_actions + 1), np.float32)
        for row, action, reward in zip(feedback, actions, rewards, strict=False):
            row[:] = [*self._config.actions.one_hot(action), reward]
        windows = np.resize(frames, (length, *frames.shape[1:]))[:, None]
        return self._compiled_episode(feedback, *self.feeder.arrays(windows))[: len(frames)]

    def adapt_to(self, batch: Batch) -> None:
        super().adapt_to(batch)
        if self._reward_scale.nb_samples.numpy():
            self.before_update(batch)  # a batch of one new reward would move the middle unnoticed
        rewards = _rewards_fed_back(batch)
        if len(rewards):
            self._reward_scale.adapt(rewards[:, None])

    def before_update(self, batch: Batch) -> None:
        """Shows the scale any first sign that rewards vary, which `adapt_to` could miss."""
        if self._rewards_have_varied():
            return
        usual = self._reward_scale.middle.numpy()
        rewards = _rewards_fed_back(batch)
        others = rewards[rewards != usual]
        if len(rewards) and not self._reward_scale.nb_samples.numpy():
            self._reward_scale.adapt(rewards[:, None])
        elif len(others):
            self._reward_scale.adapt(np.array([[usual], [usual], [others[0]]]))

    def outputs(  # type: ignore[override]
        self,
        inputs: Sequences,
        mode: Noise = "off",
        draws: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        """The head's outputs for every frame, as [B * (T + 1), ...].

        The layers below and above the recurrence work on each step apart, so for them, all the
        sequences are one batch.
        """
        units = self._config.recurrent_units
        first_hidden = ops.split(inputs.states[:, :units], len(self._cores), axis=-1)
        feedback = ops.concatenate([inputs.states[:, None, units:], inputs.feedback], axis=1)
        *frames, feedback = (ops.reshape(x, (-1, *x.shape[2:])) for x in (*inputs.frames, feedback))
        with self._noise(mode, draws):
            features, *core_inputs = self._below(self._inputs(frames, feedback), training=training)
            core_outputs = []
            for core, x, hidden in zip(self._cores, core_inputs, first_hidden, strict=True):
                by_sequence = ops.reshape(x, (hidden.shape[0], -1, hidden.shape[1]))
                core_outputs.append(ops.reshape(core.unroll(by_sequence, hidden), x.shape))
            outputs = self._above([features, *core_outputs], training=training)
        return ops.cast(outputs, "float32")

    def _build(self, codec: Codec, make: Layers) -> object:
        if self._users_model is not None:
            raise ValueError("enable_recurrence puts its layer under our head. Pass torso=.")
        config = self._config
        units = config.recurrent_units
        action = keras.Input((config.nb_actions,), name="previous_action")
        reward = keras.Input((1,), name="previous_reward")
        hidden = keras.Input((units,), name="recurrent_state")
        self._reward_scale = Standardization(name="reward_scale")
        feedback = [action, self._reward_scale(reward)]
        observation, features = features_of(codec.fields, self._users_torso, config, make, feedback)

        # Half of the hidden state is fading sums, and half is fading peaks.
        self._cores = [LinearRecurrence(name="sums"), Peaks(name="peaks")]
        sums_input = make.dense(features, units // 2, "sums_input")
        peaks_input = make.dense(features, units // 2, "peaks_input", activation="relu")
        old_sums, old_peaks = ops.split(hidden, 2, axis=-1)
        sums = self._cores[0]([sums_input, old_sums])
        peaks = self._cores[1]([peaks_input, old_peaks])
        next_hidden = layers.Concatenate(name="next_state", dtype="float32")([sums, peaks])

        normalized_sums = LayerNormalization(name="sums_norm")(sums)
        joined = layers.Concatenate()([features, normalized_sums, peaks])
        outputs, q_values = self.head.build(make.hidden(joined, units, "recalled"), make)

        rename_clashing_layers(observation, [q_values, next_hidden])
        inputs = [*keras.tree.flatten(observation), action, reward]
        self.model = keras.Model([*inputs, hidden], [q_values, next_hidden], name="q_network")
        self.trained_model = keras.Model([*inputs, hidden], [outputs, next_hidden])
        self._below = keras.Model(inputs, [features, sums_input, peaks_input])
        self._above = keras.Model([features, sums, peaks], outputs)
        return observation

    def _batch_format(self) -> SequenceBatches:
        return SequenceBatches(self.feeder, self._config)

    def _compile_acting(self) -> None:
        self._compiled_step = Compiled(self._traced_step, self.jit_compile)
        self._compiled_episode = Compiled(self._traced_episode, self.jit_compile)

    def _traced_step(self, draws: Tensor | None, states: Tensor, *windows: Tensor) -> Tensor:
        """The Q-values and then the next hidden state, in one tensor, since each costs time."""
        units = self._config.recurrent_units
        inputs = [*self._inputs(windows, states[:, units:]), states[:, :units]]
        with self._noise("off" if draws is None else "per_row", draws):
            outputs, hidden = self.trained_model(inputs)
        return ops.concatenate([self.head.q_values(ops.cast(outputs, "float32")), hidden], axis=1)

    def _traced_episode(self, feedback: Tensor, *windows: Tensor) -> Tensor:
        start = ops.zeros((1, self._config.recurrent_state_size))
        sequence = Sequences([part[None] for part in windows], start, feedback[None])
        return self.head.reported_q_values(self.outputs(sequence))

    def _inputs(self, windows: Sequence[Tensor], feedback: Tensor) -> list[Tensor]:
        observation = keras.tree.flatten(self.feeder.tensors(list(windows)))
        return [*observation, feedback[:, :-1], feedback[:, -1:]]

    def _rewards_have_varied(self) -> bool:
        return bool(self._reward_scale.nb_moved.numpy())


def _rewards_fed_back(batch: Batch) -> np.ndarray:
    """Those that the network sees: all but the ones that terminate an episode."""
    steps = batch.transitions
    is_followed = steps.discount != 0
    is_followed[:, :-1] |= steps.loss_mask[:, 1:]  # after a lost life, the episode goes on
    return steps.reward[steps.loss_mask & is_followed]
