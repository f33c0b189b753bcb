"""Rewards of any size: the range of returns follows the targets of the latest updates."""

from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from rainbow_keras.networks import Tensor, assign
from rainbow_keras.networks.return_range import UNSET, ReturnRange

_MARGIN = 0.1  # of the range, at each end: room for the values to grow
_FORGETTING = 0.05  # how far an end moves in at each review, when no target has reached it
_LEAST_USED = 0.7  # of the range; with less in use, it shrinks
_OUTLIER = 30  # times the typical size; a reward or a return counts as no larger
_DRIFT = 3  # the factor by which the typical sizes may be off
_SETTLING, _SLACK = 0.8, 1.05  # from this share of a run, it moves only if outgrown by this factor
_SURPRISE = 2  # the range must grow by this factor at once
_OUTWARD = np.array([-1, 1], np.float32)  # for a pair of (low, high)


class Targets(NamedTuple):
    q_values: Tensor  # [B]
    returns: Tensor  # [B, Z]: reward + discount * each possible later return
    probabilities: Tensor  # of those returns
    rewards: Tensor  # with any Munchausen bonus
    discounts: Tensor


class Review(NamedTuple):
    move: tuple[np.ndarray, np.ndarray] | None = None  # the arguments of `ReturnRange.move`
    is_surprise: bool = False  # whether the rewards are unlike any so far


class ReturnScale:
    """A pair here is how far something reaches below and above 0, which always counts."""

    def __init__(self, of_logits: bool, bends: bool, two_sided: bool = False) -> None:
        def variable(*shape: int) -> keras.Variable:
            return keras.Variable(np.zeros(shape, np.float32), trainable=False)

        self.range, self._has_begun = ReturnRange(of_logits, bends, name="return_range"), False
        self._two_sided = two_sided  # in self-play, every gain is also the other player's loss
        self._targets = variable(3)  # since the last review: each batch's pair, summed, and a count
        self._rewards = variable(2, 2)  # the most extreme so far: once, and repeated for ever
        self._needed = variable(2)
        self._sizes = variable(3)  # the logs of rewards that are not 0, of their targets; a count
        self.variables = [self._targets, self._rewards, self._needed, *[self._sizes] * bends]

    def begins_with(self, rewards: np.ndarray) -> bool:
        """The first rewards that are not all 0 set the range, with room for as much again."""
        if self._has_begun or not rewards.any():
            return False
        self._has_begun = True
        rewards = np.append(rewards, -rewards) if self._two_sided else rewards
        if is_first := np.array_equal(self.range.ends.numpy(), UNSET):
            ends = 2 * np.array([min(rewards.min(), 0), max(rewards.max(), 0)])
            typical = np.full(2, np.exp(np.log(np.abs(rewards[rewards != 0])).mean()))
            self.range.move(ends, typical)
        return is_first

    def watch(self, targets: Targets, rewards: Tensor) -> None:
        """Part of each update. A target reaches one standard deviation beyond its mean."""
        mean, once = targets.q_values, targets.rewards
        squares = ops.square(targets.returns - mean[:, None])
        deviation = ops.sqrt(ops.sum(targets.probabilities * squares, axis=1))
        for_ever = once / ops.maximum(1 - ops.abs(targets.discounts), 1e-6)
        rows = [-once, once, -for_ever, for_ever, deviation - mean, deviation + mean, 0 * mean + 1]
        most = ops.relu(ops.max(ops.stack(rows), axis=1))
        self._rewards.assign(ops.maximum(self._rewards, ops.reshape(most[:4], (2, 2))))
        self._targets.assign(self._targets + most[4:])
        if self.range.bends:
            sizes = ops.stack([ops.abs(rewards), ops.maximum(ops.abs(rewards), ops.abs(mean))])
            logs = ops.log(ops.minimum(sizes, _OUTLIER * self.range.typical[:, None]))
            counted = ops.where(rewards != 0, ops.concatenate([logs, 0 * mean[None] + 1]), 0)
            self._sizes.assign(self._sizes + ops.sum(counted, axis=1))

    def review(self, progress: float) -> Review:
        """Moving the range blurs the values a little, so it moves only when it has to."""
        totals, (largest_reward, possible) = self._targets.numpy(), self._rewards.numpy()
        if not totals[2] or not possible.any():
            return Review()
        if self._two_sided:
            for pair in (totals[:2], largest_reward, possible):
                pair[:] = pair.max()
        ends = self.range.ends.numpy()
        typical = self.range.typical.numpy() if self.range.bends else np.ones(2)
        held, before, sizes = ends * _OUTWARD, self._needed.numpy(), self._sizes.numpy()
        # Averaging the batches, and the upper bound, keep an overestimate from making its own room.
        latest = np.clip(totals[:2] / totals[2], largest_reward, possible)
        needed = before if before.any() else held
        needed = np.maximum(latest, needed + _FORGETTING * (latest - needed))
        now = np.exp(sizes[:2] / sizes[2]) if self.range.bends and sizes[2] > 0.5 else typical
        assign(self._targets, 0 * totals)
        assign(self._sizes, 0 * sizes)
        assign(self._needed, needed)

        is_surprise = not before.any() or needed.sum() > _SURPRISE * held.sum()
        if progress > _SETTLING:
            must_move = (needed > _SLACK * held).any()
        else:
            has_drifted = (np.abs(np.log(now / typical)) > np.log(_DRIFT)).any()
            is_too_wide = needed.sum() < _LEAST_USED * held.sum()
            must_move = (needed > held).any() or is_too_wide or has_drifted
        reach = np.minimum(needed + _MARGIN * needed.sum(), np.maximum(needed, possible))
        return Review((_OUTWARD * reach, now) if must_move else None, bool(is_surprise))
