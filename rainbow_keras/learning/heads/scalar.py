"""The plain head, with one Q-value per action, and the base of the others.

In all the heads, B is the batch, A the actions and Z the atoms or quantiles.
"""

import keras
from keras import ops

from rainbow_keras.config import Config
from rainbow_keras.networks import Tensor


class Head:
    """Says what a network's outputs mean: their Q-values, their targets and their loss."""

    size = 0  # outputs per action; 0 for a plain Q-value
    output_layer: str | None = None  # the layer that gives them, if it is not the last

    def __init__(self, config: Config) -> None:
        self.config = config

    def build(self, outputs: Tensor) -> Tensor:
        """Adds the layers that lead from the outputs to Q-values."""
        return outputs

    def up_to_outputs(self, model: keras.Model) -> keras.Model:
        name = self.output_layer
        return model if name is None else keras.Model(model.input, model.get_layer(name).output)

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs

    def distributions(self, outputs: Tensor) -> Tensor:
        return outputs

    def targets(self, rewards: Tensor, discounts: Tensor, later: Tensor, choice: Tensor) -> Tensor:
        """reward + discount * the `later` outputs of the chosen action."""
        return rewards + discounts * select(later, choice)

    def errors_and_losses(self, taken: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Per sample and unweighted. The errors become priorities."""
        return targets - taken, huber(targets - taken, self.config.delta_clip)

    def share_clipped(self, target_q_values: Tensor) -> Tensor:
        """Of the targets, those that the outputs cannot express."""
        return 0.0


def select(per_action: Tensor, actions: Tensor) -> Tensor:
    """Each row's entry for its action: [B, A] to [B], or [B, A, Z] to [B, Z].

    `actions` is [B], or else [B, A] probabilities, which give the mean entry.
    """
    chosen = ops.one_hot(actions, per_action.shape[1]) if len(actions.shape) == 1 else actions
    return ops.sum(per_action * (chosen if len(per_action.shape) == 2 else chosen[..., None]), 1)


def huber(errors: Tensor, delta: float | None) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it."""
    if delta is None:
        return 0.5 * ops.square(errors)
    size = ops.abs(errors)
    return ops.where(size <= delta, 0.5 * ops.square(errors), delta * (size - 0.5 * delta))
