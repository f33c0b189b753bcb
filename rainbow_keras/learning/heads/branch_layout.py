"""Where each of D branches lies among a head's A outputs."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor

_PADDING = -3e38  # fills a short branch's row, below even the value of an illegal action
_BRANCHES_PER_PRODUCT = 64


class BranchLayout:
    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = np.array(sizes)
        self.starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        self.branch_of_output = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def by_branch(self, values: Tensor) -> Tensor:
        """[B, A] to [B, D, the largest branch]."""
        columns = np.arange(self.sizes.max(), dtype=np.int32)
        is_in_branch = columns < self.sizes[:, None]
        places = np.where(is_in_branch, self.starts[:, None] + columns, 0)
        return ops.where(is_in_branch, ops.take(values, places, axis=1), _PADDING)

    def means(self, values: Tensor) -> Tensor:
        """Each branch's mean along the last axis: [..., A] to [..., D].

        A matrix product is the quickest way, but one for all the branches would grow with D^2.
        """
        means = []
        for first in range(0, len(self.sizes), _BRANCHES_PER_PRODUCT):
            sizes = self.sizes[first : first + _BRANCHES_PER_PRODUCT]
            shares = np.repeat(np.diag(1 / sizes), sizes, axis=0).astype(np.float32)
            start = int(self.starts[first])
            means.append(ops.matmul(values[..., start : start + len(shares)], shares))
        return ops.concatenate(means, axis=-1) if len(means) > 1 else means[0]
