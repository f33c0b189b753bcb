"""The targets of a batch of B transitions."""

from typing import NamedTuple

from rainbow_keras.backend import Tensor


class Targets(NamedTuple):
    q_values: Tensor  # [B]: reward + discount * the value of the next state
    returns: Tensor  # [B, Z]: the same for each of the next state's Z possible returns
    probabilities: Tensor  # of those returns
    rewards: Tensor  # [B], with any Munchausen bonus
    discounts: Tensor  # [B]
