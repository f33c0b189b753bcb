"""Keeping the scale of the outputs in step with the returns. statistics.py defines a *reach*."""

import warnings

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.scaling.scales import AdaptiveScale
from rainbow_keras.learning.scaling.statistics import ReturnStatistics
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks.return_range import UNSET
from rainbow_keras.settings import Config
from rainbow_keras.type_aliases import State

_MOST_CLIPPED = 0.05  # of the targets, averaged over about a hundred updates
_MARGIN = 0.1  # of the range, at each end: room for the values to grow
_SHRINK_RATE = 0.05  # how far an end moves in each time, if no target has reached it
_LEAST_USED = 0.7  # of the range; with less in use, it shrinks
_MOST_DRIFT = 3  # the factor by which the typical sizes may be off
_LATE = 0.8  # from this progress on, the range moves only if it is outgrown by `_LATE_SLACK`
_LATE_SLACK = 1.05
_JUMP = 2  # if the range must grow by this factor at once, the task has changed
_SIGNS = np.array([-1, 1], np.float32)  # turn a reach into the two ends of a range, and back


class Scaler:
    """The scaler of a fixed scale. It only warns if C51's support is too narrow."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._mean_share_clipped = 0.0
        self._has_warned = False

    def before_update(self, rewards: np.ndarray) -> None:
        """Sees the rewards of each batch."""

    def update_statistics(self, targets: Targets, rewards: Tensor) -> Tensor | float:
        """Runs inside each update. Returns the share of the targets that the support clips."""
        if not self._config.enable_c51:
            return 0.0
        values = targets.q_values
        is_clipped = (values < self._config.v_min) | (values > self._config.v_max)
        return ops.mean(ops.cast(is_clipped, "float32"))

    def check_clipping(self, share: float) -> None:
        """Takes what `update_statistics` returned."""
        self._mean_share_clipped += 0.01 * (share - self._mean_share_clipped)
        is_lasting = share > _MOST_CLIPPED and self._mean_share_clipped > _MOST_CLIPPED
        if is_lasting and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{share:.0%} of the C51 targets lie outside the support and are clipped. Widen "
                f"v_min={self._config.v_min:g} and v_max={self._config.v_max:g} to cover the "
                "discounted returns, or use enable_quantiles in place of enable_c51.",
                stacklevel=2,
            )

    def update_support(self, progress: float) -> bool:
        """Moves the range if need be. Returns whether the rewards are unlike any so far.

        Args:
            progress: the share of the run that has passed, or 0 if its length is unknown.
        """
        return False

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """Takes back what `get_state` returned."""


class AdaptiveScaler(Scaler):
    """Moves the range of returns of both networks, to follow the targets of the latest updates."""

    def __init__(self, online: AdaptiveScale, target: AdaptiveScale, config: Config) -> None:
        super().__init__(config)
        self.statistics = ReturnStatistics()
        self._online = online
        self._target = target
        self._has_seen_a_reward = False
        self._needed_reach = np.zeros(2, np.float32)
        # In self-play, every gain is also the other player's loss.
        self._is_symmetric = bool(config.enable_self_play)

    def before_update(self, rewards: np.ndarray) -> None:
        """The first rewards that are not all 0 set the range, with room for as much again."""
        if self._has_seen_a_reward or not rewards.any():
            return
        self._has_seen_a_reward = True
        are_sparse = bool(np.mean(rewards == 0) > 0.5)
        if self._is_symmetric:
            rewards = np.append(rewards, -rewards)
        ends = 2 * np.array([min(rewards.min(), 0), max(rewards.max(), 0)])
        typical_size = np.exp(np.log(np.abs(rewards[rewards != 0])).mean())
        for scale in (self._online, self._target):
            if np.array_equal(scale.range.ends.numpy(), UNSET):  # loaded weights bring their own
                scale.start(ends, np.full(2, typical_size), are_sparse)

    def update_statistics(self, targets: Targets, rewards: Tensor) -> float:
        self.statistics.add_reaches(targets)
        if self._online.range.is_robust:
            self.statistics.add_sizes(targets, rewards, self._online.range.typical)
        return 0.0

    def update_support(self, progress: float) -> bool:
        seen = self.statistics.get_state()
        if not seen["nb_batches"] or not seen["possible_reach"].any():
            return False
        self.statistics.clear()
        layer = self._online.range
        reach = layer.ends.numpy() * _SIGNS
        possible = self._both_ways(seen["possible_reach"])
        is_first = not self._needed_reach.any()

        # The mean over batches, and the upper bound, keep an overestimate from making its own room.
        latest = self._both_ways(seen["target_reach_sum"]) / seen["nb_batches"]
        latest = np.clip(latest, self._both_ways(seen["reward_reach"]), possible)
        earlier = reach if is_first else self._needed_reach
        needed = np.maximum(latest, earlier + _SHRINK_RATE * (latest - earlier))
        self._needed_reach = needed

        old_typical = layer.typical.numpy() if layer.is_robust else np.ones(2)
        typical = old_typical
        if seen["nb_sizes"] > 0.5:
            typical = np.exp(seen["log_size_sum"] / seen["nb_sizes"])

        if _must_move(reach, needed, typical / old_typical, progress):
            with_margin = np.minimum(needed + _MARGIN * needed.sum(), np.maximum(needed, possible))
            self._move(_SIGNS * with_margin, typical)
        return bool(is_first or needed.sum() > _JUMP * reach.sum())

    def get_state(self) -> State:
        return self.statistics.get_state() | {"needed_reach": self._needed_reach}

    def set_state(self, state: State) -> None:
        self.statistics.set_state(state)
        self._needed_reach = np.array(state["needed_reach"])

    def _both_ways(self, reach: np.ndarray) -> np.ndarray:
        return np.full_like(reach, reach.max()) if self._is_symmetric else reach

    def _move(self, ends: np.ndarray, typical: np.ndarray) -> None:
        self._online.move(ends, typical)
        # An averaged target network must share the range. A copied one gets it at its next copy.
        if self._config.soft_update_rate:
            self._target.move(ends, typical)


def _must_move(reach: np.ndarray, needed: np.ndarray, drift: np.ndarray, progress: float) -> bool:
    """Moving the range blurs C51's values a little, so it moves only when it has to."""
    if progress > _LATE:
        return bool((needed > _LATE_SLACK * reach).any())
    is_too_narrow = (needed > reach).any()
    is_too_wide = needed.sum() < _LEAST_USED * reach.sum()
    has_drifted = (np.abs(np.log(drift)) > np.log(_MOST_DRIFT)).any()
    return bool(is_too_narrow or is_too_wide or has_drifted)
