"""The loss of deep Q-learning: the TD term, plus any further terms.

It is a pure function. The learner takes its gradient, for transitions and sequences alike.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.learning.targets import Network, TargetRule, target_rule
from rainbow_keras.settings.groups import LearningSettings
from rainbow_keras.transition import Transition


class LossInput(NamedTuple):
    """Both networks, and a batch with a row for each of its N steps."""

    online: Network
    target: Network
    batch: Transition
    importance_weights: Tensor  # [N]; they undo the bias of replaying by priority
    shares: Tensor  # [N]: each row's share in a mean. Padding and burn-in have none.
    on_batch: Callable[[Network], Network]  # makes a third network ready for the batch's states


class LossOutput(NamedTuple):
    loss: Tensor
    errors: Tensor  # [N]: of the TD term alone; they become priorities
    q_values: Tensor  # [N, nb_actions]: the online network's
    targets: Targets
    outputs: Tensor  # the head's, from which the Q-values come


# A further term. From the input, the Q-values and the targets, it gives a loss for each row.
LossTerm = Callable[[LossInput, Tensor, Targets], Tensor]
Loss = Callable[[LossInput], LossOutput]


def compute_loss(inputs: LossInput, target_rule: TargetRule) -> LossOutput:
    online, target, batch, *_ = inputs

    # The target: reward + discount * the value of the next state. No gradient flows into it.
    targets = Targets(*map(ops.stop_gradient, target_rule(online, target, batch)))

    # The prediction: what the online network says of the action that was taken.
    outputs = online.run(batch.state, training=True)
    prediction = online.head.action_values.select(outputs, batch.action)
    q_values = online.head.q_values(outputs)
    regularization = sum(online.regularization())

    # The TD term: the head's measure of the gap between the two.
    errors, losses = online.head.errors_and_losses(prediction, targets)
    loss = weighted_mean(inputs, losses) + regularization
    return LossOutput(loss, errors, q_values, targets, outputs)


def make_loss(settings: LearningSettings, terms: Sequence[LossTerm] = ()) -> Loss:
    """The loss that the settings describe, plus these terms."""
    loss: Loss = functools.partial(compute_loss, target_rule=target_rule(settings))
    for term in terms:
        loss = with_term(loss, term)
    return loss


def with_term(loss: Loss, term: LossTerm) -> Loss:
    """The loss plus one more term."""

    def summed(inputs: LossInput) -> LossOutput:
        output = loss(inputs)
        values = _one_per_row(term, term(inputs, output.q_values, output.targets), output.errors)
        return output._replace(loss=output.loss + weighted_mean(inputs, values))

    return summed


def weighted_mean(inputs: LossInput, losses: Tensor) -> Tensor:
    """From a loss for each row, to the batch's."""
    return ops.sum(inputs.importance_weights * inputs.shares * losses)


def without_targets(
    inputs: LossInput, losses: Tensor, errors: Tensor, outputs: Tensor
) -> LossOutput:
    """The result of a helper network's `Loss`, with no returns to scale. `outputs` are [N, A]."""
    unused = Targets._make([inputs.batch.reward] * len(Targets._fields))
    return LossOutput(weighted_mean(inputs, losses), errors, outputs, unused, outputs)


def _one_per_row(term: LossTerm, values: Tensor, td_losses: Tensor) -> Tensor:
    """Adding a column to a row would broadcast them into a square, and give a wrong loss."""
    shape = tuple(ops.shape(values))
    if shape not in (tuple(td_losses.shape), ()):
        raise ValueError(
            f"The loss term {term!r} must give one number for each row, in the shape "
            f"{tuple(td_losses.shape)}; got {shape}."
        )
    return values
