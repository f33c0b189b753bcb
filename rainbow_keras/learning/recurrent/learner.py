"""The learner of an agent that remembers: its batches are sequences."""

from typing import Any

import numpy as np
from keras import ops

from rainbow_keras.backend.compiled import Compiled, GradientTape, Tensor, descend
from rainbow_keras.backend.packing import Layout, pack, unpack
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.recurrent.loss import findings
from rainbow_keras.learning.recurrent.q_function import RecurrentQFunction
from rainbow_keras.learning.update import Findings
from rainbow_keras.memory.replay import Batch
from rainbow_keras.settings import Config
from rainbow_keras.transition import Transition

_SHORTEST = 16  # steps; a batch is cut to this times a power of 2, as each length is compiled anew


class SequenceLearner(Learner):
    online: RecurrentQFunction
    target: RecurrentQFunction
    _settings: Config

    def __init__(self, online: RecurrentQFunction, settings: Config) -> None:
        super().__init__(online, settings)
        self.can_loop = False  # an update is large beside the call that makes it
        self._replay = Compiled(self._q_values_along, online.jit_compile)

    def adapt_to(self, batch: Batch) -> None:
        steps = batch.transitions
        frames = steps.state[steps.loss_mask][:, None]
        for place, layer in self.online.standardizers.items():
            layer.adapt(self.online.feeder.as_seen(frames, place))
        if len(fed_back := steps.reward[steps.loss_mask & (steps.discount != 0)]):
            self.online.reward_scale.adapt(fed_back[:, None])

    def q_values_along(self, frames: np.ndarray, actions: Any, rewards: Any) -> np.ndarray:
        """For each frame of an episode so far, by the pass that updates take."""
        chosen = np.reshape(
            [*map(self._settings.actions.one_hot, actions)], (-1, self.head.nb_actions)
        )
        padding = _padded(len(frames)) - len(frames)
        results = np.pad(np.column_stack([chosen, rewards]), [(0, padding), (0, 0)])
        windows = self.online.feeder.arrays(
            np.concatenate([frames, *[frames[:1]] * padding])[:, None]
        )
        return self._replay(results.astype(np.float32), *windows)[: len(frames)]

    def _rewards_in(self, batch: Batch) -> np.ndarray:
        return batch.rewards[batch.transitions.loss_mask]

    def _packed(self, batch: Batch, nb_batches: int) -> tuple[Layout, np.ndarray, list[np.ndarray]]:
        """Without the padding that all its sequences have."""
        steps, size = batch.transitions, len(batch.weights)
        length = _padded(np.flatnonzero(steps.loss_mask.any(axis=0))[-1] + 1)
        carry = steps.recurrent_state
        if carry is None:  # logged episodes
            carry = np.zeros((size, self._settings.recurrent_state_size))
        steps = Transition(*(x if x is None else x[:, :length] for x in steps))._replace(
            recurrent_state=carry
        )
        frames = batch.windows[:, :, :length]
        parts = self.online.feeder.arrays(frames.reshape(-1, 1, *frames.shape[3:]))
        windows = [part.reshape(2 * size, -1, *part.shape[1:]) for part in parts]
        return *pack(steps, batch.weights, nb_batches), windows

    # Everything below runs while tracing.

    def _descend(self, batch: Transition, weights: Tensor, noise: list[Tensor]) -> Findings:
        later = self._outputs(self.target, batch, noise[0])
        with GradientTape() as tape:
            found = self._findings(
                batch, weights, self._outputs(self.online, batch, noise[1], True), later
            )
            loss = found.loss + sum(self.online.network.losses)
        descend(tape, loss, self.online.network.trainable_variables, self.optimizer)
        return found._replace(loss=loss)

    def _errors(self, layout: Layout, table: Tensor, *windows: Tensor) -> Tensor:
        batch, weights = unpack(layout, table, windows, 0)
        outputs = (self._outputs(network, batch) for network in (self.online, self.target))
        return self._findings(batch, weights, *outputs).errors

    def _findings(self, batch: Transition, weights: Tensor, now: Tensor, later: Tensor) -> Findings:
        networks = (now, self.head), (later, self.target.head)
        nb_steps = self._settings.multireward_steps
        return findings(batch, weights, *networks, self._target_rule, nb_steps)

    def _outputs(
        self,
        network: RecurrentQFunction,
        batch: Transition,
        draws: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        pairs = zip(batch.state, batch.next_state, strict=True)
        frames = [ops.concatenate([states[:, :1], later], axis=1) for states, later in pairs]
        size, length = batch.reward.shape
        chosen = self.head.choices.one_hot(ops.reshape(batch.action, (-1, *batch.action.shape[2:])))
        results = [ops.reshape(chosen, (size, length, -1)), batch.reward[..., None]]
        return network.unroll(
            frames, batch.recurrent_state, ops.concatenate(results, -1), draws, training
        )

    def _q_values_along(self, results: Tensor, *frames: Tensor) -> Tensor:
        start = ops.zeros((1, self._settings.recurrent_state_size))
        outputs = self.online.unroll([x[None] for x in frames], start, results[None])
        return self.head.q_values(outputs)


def _padded(length: int) -> int:
    return max(_SHORTEST, 2 ** int(length - 1).bit_length())
