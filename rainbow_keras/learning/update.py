"""One update: the loss of deep Q-learning, and a step down its gradient."""

from typing import Any, NamedTuple

from keras import ops

from rainbow_keras.backend.compiled import GradientTape, Tensor, descend
from rainbow_keras.learning.heads import Targets
from rainbow_keras.learning.targets import Network, TargetRule
from rainbow_keras.transition import Transition


class Findings(NamedTuple):
    loss: Tensor
    errors: Tensor  # per sample; they become priorities
    targets: Targets
    q_values: Tensor  # of every action, in the batch's states
    steps: Transition  # the batch, with a row for each of those
    shares: Tensor  # of each row in a mean


def update(
    batch: Transition,
    weights: Tensor,
    online: Network,
    target: Network,
    target_rule: TargetRule,
    optimizer: Any,
) -> Findings:
    # The target: reward + discount * the value of the next state. No gradient flows into it.
    targets = target_rule(online, target, batch)

    with GradientTape() as tape:
        # The prediction: what the online network says of the action that was taken.
        outputs = online.run(batch.state, training=True)
        prediction = online.head.choices.select(outputs, batch.action)

        # The loss: the head's measure of the gap, weighted to undo the bias of priorities.
        errors, losses = online.head.errors_and_losses(prediction, targets)
        loss = ops.mean(weights * losses) + sum(online.model.losses)

    descend(tape, loss, online.model.trainable_variables, optimizer)
    return Findings(
        loss, errors, targets, online.head.q_values(outputs), batch, 1 / weights.shape[0]
    )
