"""How a batch of transitions reaches the loss. recurrent/ has the same for sequences."""

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.loss import LossInput
from rainbow_keras.learning.targets import Network
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks.inputs import Feeder
from rainbow_keras.transition import Transition


class TransitionBatches:
    """Each stored transition is one row of the loss."""

    are_small = True  # so that several updates can share a call into TensorFlow

    def __init__(self, feeder: Feeder) -> None:
        self._feeder = feeder

    def states(self, batch: Batch) -> np.ndarray:
        """The windows that are learned from."""
        return batch.states

    def rewards(self, batch: Batch) -> np.ndarray:
        """The rewards that are learned from."""
        return batch.rewards

    def arrays(self, batch: Batch) -> tuple[Transition, list[np.ndarray]]:
        """The transitions, and for each input of the network, all states and then next states."""
        windows = batch.windows.reshape(-1, *batch.windows.shape[2:])
        return batch.transitions, self._feeder.arrays(windows)

    # The methods below run while tracing.

    def loss_input(
        self, online: Network, target: Network, batch: Transition, weights: Tensor
    ) -> LossInput:
        size = weights.shape[0]
        shares = ops.full((size,), 1 / size, "float32")
        return LossInput(online, target, batch, weights, shares, lambda network: network)

    def priorities(self, errors: Tensor, batch: Transition) -> Tensor:
        """An error for each slot of the memory, from one for each row of the loss."""
        return errors
