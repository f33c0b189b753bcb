"""The fused call: Q-values to act on, and then several updates, in one call into TensorFlow.

For a small network, a call costs more than the update that it makes.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from rainbow_keras.backend.compiled import Compiled, Tensor, in_turn
from rainbow_keras.backend.packing import Layout, unpack
from rainbow_keras.transition import Transition

PASSES = 4  # through a network in one update, at most; each gets its own row of noise

Act = Callable[[Sequence[Tensor], Tensor], Tensor]  # from windows and their noise to Q-values
Update = Callable[[Transition, Tensor, list[Tensor]], tuple[Tensor, list[Tensor]]]


class Report(NamedTuple):
    errors: np.ndarray  # per sample and unweighted: the TD error, or a distribution's loss
    metrics: list[float]  # each the mean over the updates
    q_values: np.ndarray  # of the windows to act on, from before the updates


class FusedCall:
    """`update` takes a batch, its weights and rows of noise, and gives errors and metrics."""

    def __init__(self, act: Act, update: Update, jit_compile: bool) -> None:
        self._act, self._update = act, update
        self._compiled = Compiled(self._traced, jit_compile)

    def __call__(
        self, layout: Layout, table: np.ndarray, windows: Any, act_on: Any, noise: Any, width: int
    ) -> Report:
        """`width` is the number of Q-values for each window in `act_on`, which may be empty."""
        _, nb_batches, size = table.shape
        split = len(act_on[0]) * width if act_on else 0
        if act_on:
            windows = map(np.concatenate, zip(act_on, windows, strict=True))
        flat = self._compiled(layout, noise, table, *windows)
        rows = flat[split:].reshape(nb_batches, -1)
        metrics = rows[0, size:] if nb_batches == 1 else rows[:, size:].mean(axis=0)
        return Report(rows[:, :size].ravel(), metrics.tolist(), flat[:split].reshape(-1, width))

    def _traced(self, layout: Layout, noise: Tensor, table: Tensor, *inputs: Tensor) -> Tensor:
        """Each tensor in or out costs time, so windows come end to end, and results leave so."""
        _, nb_batches, size = table.shape
        nb_acting = inputs[0].shape[0] - 2 * nb_batches * size  # the first rows, of noise too
        act_on, windows = [x[:nb_acting] for x in inputs], [x[nb_acting:] for x in inputs]
        own_noise = None if noise is None else noise[:nb_acting]
        acted = [self._act(act_on, own_noise)] if nb_acting else []

        def update(index: Any) -> Tensor:
            first = nb_acting + PASSES * index
            rows = [None if noise is None else noise[first + i][None] for i in range(PASSES)]
            errors, metrics = self._update(*unpack(layout, table, windows, index), rows)
            return ops.concatenate([errors, ops.stack(metrics)])

        return ops.concatenate([ops.ravel(x) for x in (*acted, in_turn(update, nb_batches))])
