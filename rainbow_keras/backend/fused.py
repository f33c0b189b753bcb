"""The fused call: Q-values to act on, and then several updates, in one call into TensorFlow.

For a small network, each call and each tensor that crosses over take a good part of the time.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled, in_turn
from rainbow_keras.backend.packing import Layout, unpack
from rainbow_keras.transition import Transition

# NumPy draws the noise for this many passes of each update, which is all that our own targets
# make. XLA takes most of a second to compile a draw, so it draws only for any further passes.
_ROWS_PER_UPDATE = 4

Act = Callable[[Sequence[Tensor], Tensor | None], Tensor]  # from windows and noise to Q-values
Update = Callable[[Transition, Tensor, Iterator[Tensor]], tuple[Tensor, list[Tensor]]]


class UpdateResult(NamedTuple):
    errors: np.ndarray  # per sample and unweighted: the TD error, or a distribution's loss
    metrics: list[float]  # each the mean over the updates
    q_values: np.ndarray  # of the windows to act on, from before the updates


class FusedCall:
    """`update` takes a batch, its weights and rows of noise, and gives errors and metrics."""

    def __init__(self, act: Act, update: Update, jit_compile: bool) -> None:
        self._act = act
        self._update = update
        self._compiled = Compiled(self._traced, jit_compile)

    @staticmethod
    def nb_noise_rows(act_on: list[np.ndarray], nb_batches: int) -> int:
        nb_acting = len(act_on[0]) if act_on else 0
        return nb_acting + _ROWS_PER_UPDATE * nb_batches

    def __call__(
        self,
        layout: Layout,
        table: np.ndarray,
        windows: list[np.ndarray],
        act_on: list[np.ndarray],
        noise: np.ndarray | None,
        nb_actions: int,
    ) -> UpdateResult:
        """`windows` and `act_on` have an array for each input. `act_on` may be empty."""
        _, nb_batches, batch_size = table.shape
        nb_q_values = 0
        if act_on:
            nb_q_values = len(act_on[0]) * nb_actions
            windows = [np.concatenate(pair) for pair in zip(act_on, windows, strict=True)]
        flat = self._compiled(layout, noise, table, *windows)

        q_values = flat[:nb_q_values].reshape(-1, nb_actions)
        rows = flat[nb_q_values:].reshape(nb_batches, -1)  # each has errors, and then metrics
        errors = rows[:, :batch_size].ravel()
        metrics = rows[0, batch_size:] if nb_batches == 1 else rows[:, batch_size:].mean(axis=0)
        return UpdateResult(errors, metrics.tolist(), q_values)

    def _traced(
        self, layout: Layout, noise: Tensor | None, table: Tensor, *inputs: Tensor
    ) -> Tensor:
        """The first rows of the inputs and of the noise are for acting."""
        _, nb_batches, batch_size = table.shape
        nb_acting = inputs[0].shape[0] - 2 * nb_batches * batch_size
        results = []
        if nb_acting:
            acting_noise = None if noise is None else noise[:nb_acting]
            results.append(self._act([x[:nb_acting] for x in inputs], acting_noise))
        windows = [x[nb_acting:] for x in inputs]

        def update(index: Tensor | int) -> Tensor:
            first = nb_acting + _ROWS_PER_UPDATE * index
            rows = []
            if noise is not None:
                rows = [noise[first + i][None] for i in range(_ROWS_PER_UPDATE)]
            batch, weights = unpack(layout, table, windows, index)
            errors, metrics = self._update(batch, weights, iter(rows))
            return ops.concatenate([errors, ops.stack(metrics)])

        results.append(in_turn(update, nb_batches))
        return ops.concatenate([ops.ravel(result) for result in results])
