"""What the updates have seen of rewards and targets.

A *reach* is a pair of distances: how far something goes below 0, and how far it goes above.
Returns from -3 to 5 have a reach of (3, 5), and returns from 2 to 5 have a reach of (0, 5).
"""

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks import assign
from rainbow_keras.type_aliases import State

_OUTLIER = 30  # times the typical size; no reward or return counts as larger
_LEAST_DECAY = 1e-6  # keeps an undiscounted return finite


class ReturnStatistics:
    """Its attributes are variables, since they change inside the compiled update."""

    def __init__(self) -> None:
        # Over the whole run
        self.reward_reach = _zeros(2)
        self.possible_reach = _zeros(2)  # of the return, if the most extreme reward came for ever
        # Since `clear`
        self.target_reach_sum = _zeros(2)  # over the batches
        self.nb_batches = _zeros()
        self.log_size_sum = _zeros(2)  # over the rewards that are not 0: of them, and their targets
        self.nb_sizes = _zeros()

    def add_reaches(self, targets: Targets) -> None:
        """A target reaches one standard deviation beyond its mean."""
        mean = targets.q_values
        squares = ops.square(targets.returns - mean[:, None])
        deviation = ops.sqrt(ops.sum(targets.probabilities * squares, axis=1))
        rewards = targets.rewards
        for_ever = rewards / ops.maximum(1 - ops.abs(targets.discounts), _LEAST_DECAY)

        self.reward_reach.assign(ops.maximum(self.reward_reach, _reach(rewards, rewards)))
        self.possible_reach.assign(ops.maximum(self.possible_reach, _reach(for_ever, for_ever)))
        self.target_reach_sum.assign_add(_reach(mean - deviation, mean + deviation))
        self.nb_batches.assign_add(1.0)

    def add_sizes(self, targets: Targets, rewards: Tensor, typical: Tensor) -> None:
        """`typical` holds the present typical sizes of a reward and of a return."""
        reward_sizes = ops.abs(rewards)
        return_sizes = ops.maximum(reward_sizes, ops.abs(targets.q_values))
        sizes = ops.minimum(ops.stack([reward_sizes, return_sizes]), _OUTLIER * typical[:, None])
        is_counted = rewards != 0
        self.log_size_sum.assign_add(ops.sum(ops.where(is_counted, ops.log(sizes), 0), axis=1))
        self.nb_sizes.assign_add(ops.sum(ops.cast(is_counted, "float32")))

    def clear(self) -> None:
        for variable in (self.target_reach_sum, self.nb_batches, self.log_size_sum, self.nb_sizes):
            assign(variable, np.zeros(variable.shape))

    def get_state(self) -> State:
        return {name: np.array(variable.numpy()) for name, variable in vars(self).items()}

    def set_state(self, state: State) -> None:
        for name, variable in vars(self).items():
            assign(variable, state[name])


def _zeros(*shape: int) -> keras.Variable:
    return keras.Variable(np.zeros(shape, np.float32), trainable=False)


def _reach(lows: Tensor, highs: Tensor) -> Tensor:
    return ops.relu(ops.max(ops.stack([-lows, highs]), axis=1))
