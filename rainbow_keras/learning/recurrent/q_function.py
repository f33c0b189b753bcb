"""A Q-network with a state: a step at a time to act, and a sequence at a time to learn."""

from collections.abc import Sequence
from typing import Any, NoReturn

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.backend.compiled import Compiled, Tensor
from rainbow_keras.learning.q_function import KerasQFunction
from rainbow_keras.networks.q_network import Layers, features_of
from rainbow_keras.networks.recurrence import LinearRecurrence, Peaks
from rainbow_keras.networks.standardization import Standardization
from rainbow_keras.observations import Codec
from rainbow_keras.settings import Config


class RecurrentQFunction(KerasQFunction):
    """`model` takes the observation, the last action and reward, and the state.

    It gives the Q-values and the next state. Its layers also form three parts: those below the
    recurrence and those above it work on each step apart, so a whole sequence is one batch.
    """

    def _build(self, config: Config, codec: Codec, make: Layers) -> Any:
        if "model" in self._own:
            raise ValueError("enable_recurrence puts its layer under our head. Pass torso=.")
        action = keras.Input((config.nb_actions,), name="previous_action")
        reward = keras.Input((1,), name="previous_reward")
        state = keras.Input((config.recurrent_units,), name="recurrent_state")
        self.reward_scale, self._units = (
            Standardization(name="reward_scale"),
            config.recurrent_units,
        )
        extra = [action, self.reward_scale(reward)]
        seen, features = features_of(codec.fields, self._own.get("torso"), config, make, extra)

        # Half of the state is sums, and half is peaks.
        self._cores, half = [LinearRecurrence(name="sums"), Peaks(name="peaks")], self._units // 2
        entering = [make.dense(features, half, "sums_input")]
        entering += [make.dense(features, half, "peaks_input", activation="relu")]
        sums, peaks = (
            core([x, part])
            for core, x, part in zip(self._cores, entering, ops.split(state, 2, -1), strict=True)
        )
        next_state = layers.Concatenate(name="next_state", dtype="float32")([sums, peaks])
        both = layers.Concatenate()(
            [features, layers.LayerNormalization(name="sums_norm")(sums), peaks]
        )
        outputs, q_values = self.head.build(make.hidden(both, self._units, "recalled"), make)

        inputs = [*keras.tree.flatten(seen), action, reward, state]
        self.model = keras.Model(inputs, [q_values, next_state], name="q_network")
        self.network = keras.Model(inputs, [outputs, next_state])
        self._below = keras.Model(inputs[:-1], [features, *entering])
        self._above = keras.Model([features, sums, peaks], outputs)
        return seen

    def _compile(self) -> None:
        def step(draws: Tensor, carries: Tensor, *x: Tensor) -> Tensor:
            with self._noise("off" if draws is None else "per_row", draws):
                state, last = carries[:, : self._units], carries[:, self._units :]
                outputs, state = self.network([*self._inputs(x, last), state])
            return ops.concatenate([self.head.q_values(ops.cast(outputs, "float32")), state], 1)

        self._step = Compiled(step, self.jit_compile)

    def step(
        self, windows: np.ndarray, carries: np.ndarray, explore: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Q-values, and the next states."""
        draws = self.noise.draw(len(windows), self.rng) if explore else None
        both = self._step(draws, carries, *self.feeder.arrays(windows))
        return both[:, : -self._units], both[:, -self._units :]

    def unroll(
        self,
        frames: Sequence[Tensor],
        carries: Tensor,
        results: Tensor,
        draws: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        """The head's outputs, [B * (T + 1), ...], for [B, T + 1] windows of one frame.

        `carries` are those before the first, and `results` the [B, T] actions and rewards between.
        """
        state, first = carries[:, : self._units], carries[:, None, self._units :]
        last = ops.concatenate([first, results], axis=1)
        *x, last = (ops.reshape(part, (-1, *part.shape[2:])) for part in (*frames, last))
        with self._noise("off" if draws is None else "shared", draws):
            features, *entering = self._below(self._inputs(x, last), training=training)
            recalled = []
            for core, each, start in zip(
                self._cores, entering, ops.split(state, 2, -1), strict=True
            ):
                sequences = ops.reshape(each, (start.shape[0], -1, start.shape[1]))
                recalled.append(ops.reshape(core.unroll(sequences, start), each.shape))
            outputs = self._above([features, *recalled], training=training)
        return ops.cast(outputs, "float32")

    def only_reward(self) -> float | None:
        """The reward of every step that did not end an episode, if there has been only one."""
        scale = self.reward_scale
        return None if scale.nb_moved.numpy() else float(scale.middle.numpy())

    def q_values(self, windows: np.ndarray, explore: bool = False) -> NoReturn:
        raise ValueError(
            "A recurrent agent's values depend on the whole episode, not on one window. Use "
            "compute_episode_q_values(observations, actions, rewards)."
        )

    distributions = q_values

    def _inputs(self, x: Sequence[Tensor], last: Tensor) -> list[Tensor]:
        return [*keras.tree.flatten(self.feeder.tensors(list(x))), last[:, :-1], last[:, -1:]]
