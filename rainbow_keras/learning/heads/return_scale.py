"""Rewards of any size: the range of returns follows the targets of the latest updates."""

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor
from rainbow_keras.networks.return_range import UNSET, ReturnRange

_MARGIN = 0.1  # of the range, at each end: room for the values to grow
_FORGETTING = 0.05  # how far an end moves in at each review, when no target has reached it
_LEAST_USED = 0.7  # of the range; with less in use, it shrinks
_LAST_REVIEW = 0.8  # of a run: moving blurs the values, which its last, slow updates cannot mend
_OUTWARD = np.array([-1, 1], np.float32)  # for a pair of (low, high)


class ReturnScale:
    """Every pair here is how far something reaches below and above 0, which always counts."""

    def __init__(self, of_logits: bool) -> None:
        def variable(*shape: int) -> keras.Variable:
            return keras.Variable(np.zeros(shape, np.float32), trainable=False)

        self.range, self._has_begun = ReturnRange(of_logits, name="return_range"), False
        self._targets = variable(3)  # since the last review: each batch's pair, summed, and a count
        self._rewards = variable(2, 2)  # the most extreme so far: once, and repeated for ever
        self._needed = variable(2)
        self.variables = [self._targets, self._rewards, self._needed]

    def begins_with(self, rewards: np.ndarray) -> bool:
        """The first rewards that are not all 0 set the range, with room for as much again."""
        if self._has_begun or not rewards.any():
            return False
        self._has_begun = True
        if is_first := np.array_equal(self.range.ends.numpy(), UNSET):
            self.range.ends.assign([2 * min(rewards.min(), 0), 2 * max(rewards.max(), 0)])
        return is_first

    def watch(
        self, mean: Tensor, returns: Tensor, probabilities: Tensor, once: Tensor, discounts: Tensor
    ) -> None:
        """Takes an update's targets. Each reaches one standard deviation beyond its mean."""
        deviation = ops.sqrt(ops.sum(probabilities * ops.square(returns - mean[:, None]), axis=1))
        for_ever = once / ops.maximum(1 - discounts, 1e-6)
        rows = [-once, once, -for_ever, for_ever, deviation - mean, deviation + mean, 0 * mean + 1]
        most = ops.relu(ops.max(ops.stack(rows), axis=1))
        self._rewards.assign(ops.maximum(self._rewards, ops.reshape(most[:4], (2, 2))))
        self._targets.assign(self._targets + most[4:])

    def review(self, progress: float) -> np.ndarray | None:
        """New ends for the range, if it has become too narrow or too wide."""
        totals, (largest_reward, possible) = self._targets.numpy(), self._rewards.numpy()
        needed, held = self._needed.numpy(), self.range.ends.numpy() * _OUTWARD
        if progress > _LAST_REVIEW or not totals[2] or not possible.any():
            return None
        # Averaging the batches, and the upper bound, keep an overestimate from making its own room.
        latest = np.clip(totals[:2] / totals[2], largest_reward, possible)
        needed = needed if needed.any() else held
        needed = np.maximum(latest, needed + _FORGETTING * (latest - needed))
        self._targets.assign(0 * totals)
        self._needed.assign(needed)
        if (needed <= held).all() and needed.sum() >= _LEAST_USED * held.sum():
            return None
        return _OUTWARD * np.minimum(needed + _MARGIN * needed.sum(), np.maximum(needed, possible))
