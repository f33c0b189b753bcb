"""A batch on its way into TensorFlow, where each tensor costs time: its scalars share a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks import Tensor


class Transitions(NamedTuple):
    """One batch as tensors. A state is one tensor per model input."""

    states: list[Tensor]
    next_states: list[Tensor]
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    weights: Tensor
    forbidden: Tensor


def pack(batch: Batch, nb_batches: int, nb_actions: int) -> np.ndarray:
    table = np.zeros((len(batch.actions), 4 + nb_actions), np.float32)
    table[:, 0], table[:, 1] = batch.actions, batch.rewards
    table[:, 2], table[:, 3] = batch.discounts, batch.weights
    if batch.forbidden is not None:
        table[:, 4:] = batch.forbidden
    return table.reshape(nb_batches, -1, table.shape[1])


def unpack(table: Tensor, windows: Sequence[Tensor], index: Any) -> Transitions:
    """One of the batches. Each of `windows` holds all the states, then all the next states."""
    pairs = [ops.reshape(part, (2, *table.shape[:2], *part.shape[1:])) for part in windows]
    now, later = ([pair[when, index] for pair in pairs] for when in (0, 1))
    rows = table[index]
    actions = ops.cast(rows[:, 0], "int32")
    return Transitions(now, later, actions, rows[:, 1], rows[:, 2], rows[:, 3], rows[:, 4:] > 0)
