"""The plain head, with one Q-value per action, and the base of the others.

In all the heads, B is the batch, A the actions and Z the atoms or quantiles.
"""

import copy
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from rainbow_keras.config import Config
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.return_range import ReturnRange

Returns = tuple[Tensor, Tensor]


class Head:
    """Says what a network's outputs mean: their Q-values, their targets and their loss."""

    size = 0  # outputs per action; 0 for a plain Q-value
    output_layer: str | None = None  # the layer that gives them, if it is not the last
    return_range: Any = None  # with scale_returns, its network's `ReturnRange`

    def __init__(self, config: Config) -> None:
        self.config = config

    def of(self, model: keras.Model) -> Self:
        """The head of this network. Each network has its own range of returns."""
        head = copy.copy(self)
        head.return_range = model.get_layer("return_range") if self.config.scale_returns else None
        return head

    def build(self, outputs: Tensor) -> Tensor:
        """Adds the layers that lead from the outputs to Q-values."""
        scaled = self.config.scale_returns
        return ReturnRange(False, name="return_range")(outputs) if scaled else outputs

    def up_to_outputs(self, model: keras.Model) -> keras.Model:
        name = self.output_layer
        return model if name is None else keras.Model(model.input, model.get_layer(name).output)

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs

    def distributions(self, outputs: Tensor) -> Tensor:
        return outputs

    def returns(self, outputs: Tensor, choice: Tensor) -> Returns:
        """The chosen action's possible returns and their probabilities, both [B, Z]."""
        return select(outputs, choice)[:, None], 1.0

    def targets(self, returns: Tensor, probabilities: Tensor) -> Tensor:
        """Such returns in the form that the loss takes."""
        return returns[:, 0]

    def errors_and_losses(self, taken: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Per sample and unweighted. The errors become priorities."""
        errors = self._unitless(targets - taken)
        return errors, huber(errors, self.config.delta_clip)

    def share_clipped(self, target_q_values: Tensor) -> Tensor:
        """Of the targets, those that the outputs cannot express."""
        return 0.0

    def move_range(self, ends: np.ndarray, model: keras.Model) -> None:
        """Sets the range of returns. As in PopArt, the last layers make up for the change."""
        before = self.return_range.unit()
        self.return_range.ends.assign(ends)
        for weight in (weight for layer in last_layers(model) for weight in layer.weights):
            weight.assign(weight * (before / self.return_range.unit()))

    def start_at_zero(self, model: keras.Model) -> None:
        """Brings an untrained network's Q-values near 0, where plain outputs are already."""

    def _unitless(self, returns: Tensor) -> Tensor:
        return returns if self.return_range is None else returns / self.return_range.unit()


def last_layers(model: keras.Model) -> list[keras.layers.Layer]:
    names = ("action_output", "value_output", "advantage_output")
    return [layer for layer in model.layers if layer.name in names]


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
