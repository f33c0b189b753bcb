"""How B sequences of T steps reach the loss, where each step is a transition like any other."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.loss import LossInput
from rainbow_keras.learning.targets import Network
from rainbow_keras.learning.transition_batches import TransitionBatches
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks.inputs import Feeder
from rainbow_keras.settings import Config
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.transition import Transition

_SHORTEST = 16  # steps
_MAX_ERROR_WEIGHT = 0.9  # in a sequence's priority; its mean error gets the rest


class Sequences(NamedTuple):
    """What a recurrent network unrolls over."""

    frames: list[Tensor]  # for each input, [B, T + 1] windows of one frame
    states: Tensor  # [B, state size], before the first frame
    feedback: Tensor  # [B, T, nb_actions + 1]: the one-hot action and the reward between frames


class SequenceBatches(TransitionBatches):
    """Each network is unrolled once over the batch, and a "state" then picks from its outputs."""

    are_small = False

    def __init__(self, feeder: Feeder, config: Config) -> None:
        super().__init__(feeder)
        self._config = config

    def states(self, batch: Batch) -> np.ndarray:
        return batch.states[batch.transitions.loss_mask][:, None]

    def rewards(self, batch: Batch) -> np.ndarray:
        return batch.rewards[batch.transitions.loss_mask]

    def arrays(self, batch: Batch) -> tuple[Transition, list[np.ndarray]]:
        """It leaves out most of the padding that all the sequences have."""
        size = len(batch.weights)
        longest = np.flatnonzero(batch.transitions.loss_mask.any(axis=0))[-1] + 1
        length = padded_length(longest)
        states = batch.transitions.recurrent_state
        if states is None:  # logged episodes have none, and start from zeros
            states = np.zeros((size, self._config.recurrent_state_size))
        fields = (None if field is None else field[:, :length] for field in batch.transitions)
        transitions = Transition(*fields)._replace(recurrent_state=states)
        frames = batch.windows[:, :, :length]
        parts = self._feeder.arrays(frames.reshape(-1, 1, *frames.shape[3:]))
        return transitions, [part.reshape(2 * size, -1, *part.shape[1:]) for part in parts]

    def loss_input(
        self, online: Network, target: Network, batch: Transition, weights: Tensor
    ) -> LossInput:
        size, length = batch.reward.shape
        pairs = zip(batch.state, batch.next_state, strict=True)
        frames = [ops.concatenate([first[:, :1], later], axis=1) for first, later in pairs]
        actions = online.head.action_values.one_hot(_flat(batch.action))
        feedback = [ops.reshape(actions, (size, length, -1)), batch.reward[..., None]]
        sequences = Sequences(frames, batch.recurrent_state, ops.concatenate(feedback, axis=-1))

        def on_batch(network: Network) -> Network:
            return _unrolled(network, network.run(sequences))

        target = on_batch(target)
        online = _unrolled(online, online.run(sequences, training=True))
        steps = n_step_transitions(batch, LONG_RUN.obeying(self._config).multireward_steps)
        counts = ops.cast(batch.loss_mask, "float32")
        shares = _flat(counts / ops.sum(counts))
        return LossInput(online, target, steps, ops.repeat(weights, length), shares, on_batch)

    def priorities(self, errors: Tensor, batch: Transition) -> Tensor:
        counts = ops.cast(batch.loss_mask, "float32")
        errors = counts * ops.abs(ops.reshape(errors, counts.shape))
        means = ops.sum(errors, axis=1) / ops.sum(counts, axis=1)
        return _MAX_ERROR_WEIGHT * ops.max(errors, axis=1) + (1 - _MAX_ERROR_WEIGHT) * means


def padded_length(length: int) -> int:
    """The next power of 2. Each length is compiled anew, so there must be few of them."""
    return max(_SHORTEST, 2 ** int(length - 1).bit_length())


def n_step_transitions(batch: Transition, nb_steps: int) -> Transition:
    """[B * T] transitions. Their states are functions that pick from [B * (T + 1)] outputs."""
    size, length = batch.reward.shape
    reward = batch.reward
    discount = batch.discount
    span = ops.ones((size, length), "int32")  # the steps in each return
    goes_on = batch.loss_mask
    for ahead in range(1, min(nb_steps, length)):
        goes_on &= _shifted(batch.return_mask, ahead) & (discount != 0)
        reward = ops.where(goes_on, reward + discount * _shifted(batch.reward, ahead), reward)
        discount = ops.where(goes_on, discount * _shifted(batch.discount, ahead), discount)
        span += ops.cast(goes_on, "int32")

    def at_each_step(outputs: Tensor) -> Tensor:
        return _flat(ops.reshape(outputs, (size, length + 1, *outputs.shape[1:]))[:, :-1])

    def after_each_return(outputs: Tensor) -> Tensor:
        rows = at_each_step(ops.arange(size * (length + 1))) + _flat(span)
        return ops.take(outputs, rows, axis=0)

    next_illegal = _flat(batch.next_illegal_actions)
    if next_illegal is not None:
        last_steps = ops.arange(size * length) + _flat(span) - 1
        next_illegal = ops.take(next_illegal, last_steps, axis=0)
    return Transition(
        state=at_each_step,
        next_state=after_each_return,
        action=_flat(batch.action),
        reward=_flat(ops.where(batch.loss_mask, reward, 0.0)),
        discount=_flat(ops.where(batch.loss_mask, discount, 0.0)),
        illegal_actions=_flat(batch.illegal_actions),
        next_illegal_actions=next_illegal,
        guide_actions=_flat(batch.guide_actions),
    )


def _unrolled(network: Network, outputs: Tensor) -> Network:
    def run(pick: Callable[[Tensor], Tensor], training: bool = False) -> Tensor:
        return pick(outputs)

    return network._replace(run=run)


def _shifted(values: Tensor, ahead: int) -> Tensor:
    """For each step, the value so many steps later, or 0 beyond the sequence."""
    return ops.pad(values[:, ahead:], [(0, 0), (0, ahead)])


def _flat(values: Tensor | None) -> Tensor:
    """[B, T, ...] to [B * T, ...]."""
    return None if values is None else ops.reshape(values, (-1, *values.shape[2:]))
