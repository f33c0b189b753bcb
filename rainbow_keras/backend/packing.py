"""A batch on its way into TensorFlow. Each tensor costs time, so its numbers share one table."""

import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.transition import DTYPES, FOR_THE_MEMORY, STATES, Transition

_PACKED = [name for name in DTYPES if name not in STATES + FOR_THE_MEMORY]
Layout = tuple[tuple[str, tuple[int, ...]], ...]  # the name and shape of each field in the table


def pack(batch: Transition, weights: np.ndarray, nb_batches: int) -> tuple[Layout, np.ndarray]:
    """The table is (columns, nb_batches, batch_size), with the weights in its first column."""
    layout = []
    columns = [weights]
    for name in _PACKED:
        values = getattr(batch, name)
        if values is not None:
            layout.append((name, values.shape[1:]))
            columns.append(values if values.ndim == 1 else np.moveaxis(values, 0, -1).ravel())
    table = np.concatenate(columns, dtype=np.float32)
    return tuple(layout), table.reshape(-1, nb_batches, len(weights) // nb_batches)


def unpack(
    layout: Layout, table: Tensor, windows: Sequence[Tensor], index: Tensor | int
) -> tuple[Transition, Tensor]:
    """One batch and its weights. Each model input's `windows` are all states, then next states."""
    pairs = [ops.reshape(part, (2, *table.shape[1:], *part.shape[1:])) for part in windows]
    fields = {name: [pair[when, index] for pair in pairs] for when, name in enumerate(STATES)}
    columns = table[:, index]
    start = 1
    for name, shape in layout:
        stop = start + math.prod(shape)
        values = ops.reshape(ops.transpose(columns[start:stop]), (-1, *shape))
        fields[name] = ops.cast(values, np.dtype(DTYPES[name]).name)
        start = stop
    return Transition(**fields), columns[0]
