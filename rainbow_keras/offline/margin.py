"""A large-margin loss (Hester et al., 2018), which makes the Q-values prefer a teacher's action.

`margins` are [N, A]: how far each action's value is to lie below that of the teacher's action,
whose own margin is 0.
"""

from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads import Head
from rainbow_keras.learning.loss import LossInput, LossOutput, weighted_mean
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.learning.targets import masked

_HINGE_WEIGHT = 0.1  # it is small, since TD targets would spread what it raises
_ROOM = 0.25  # below the lowest value, times the size of the values
_WIDEST_HINGE = 0.2  # times the size of the values
_LEAST_SIZE = 0.5  # of the unit in which the head measures errors


def with_margins(
    inputs: LossInput, output: LossOutput, margins: Tensor, strength: Tensor = 1.0
) -> LossOutput:
    """The output of another loss, with the margins' added to it."""
    losses = margin_loss(inputs, output.outputs, margins)
    losses += _HINGE_WEIGHT * hinge_loss(inputs, output.q_values, margins)
    loss = output.loss + strength * weighted_mean(inputs, losses)
    room = strength * _ROOM * size_of_values(inputs, output.targets.q_values)
    return output._replace(loss=loss, targets=_lowered(output.targets, room))


def _lowered(targets: Targets, room: Tensor) -> Targets:
    """C51's atoms are fitted to the targets. Lowering every other one makes room for margins."""
    drops = room * ops.cast(ops.arange(targets.q_values.shape[0]) % 2, "float32")
    return targets._replace(
        q_values=targets.q_values - drops,
        returns=targets.returns - drops[:, None],
        rewards=targets.rewards - drops,
    )


def margin_loss(inputs: LossInput, outputs: Tensor, margins: Tensor) -> Tensor:
    """For each row, it lowers the action that is furthest above its margin, if any is.

    The head's own loss does the lowering. A loss on the Q-value alone would have no gradient where
    C51 is sure of a wrong return.
    """
    head = inputs.online.head
    action_values = head.action_values
    fixed = ops.stop_gradient(outputs)
    q_values = head.q_values(fixed)
    of_teacher = action_values.best(masked(q_values, margins > 0))
    rival = action_values.best(masked(q_values + margins, inputs.batch.illegal_actions))
    margin = margin_of(head, rival, margins)
    losses = imitation_loss(head, outputs, rival, head, fixed, of_teacher, margin)
    return ops.where(margin > 0, losses, 0.0)


def margin_of(head: Head, action: Tensor, margins: Tensor) -> Tensor:
    """With branches, those of its choices add up."""
    return ops.sum(head.action_values.one_hot(action) * margins, axis=1)


def imitation_loss(
    head: Head,
    outputs: Tensor,
    action: Tensor,
    model_head: Head,
    model_outputs: Tensor,
    model_action: Tensor,
    shortfall: Tensor,
) -> Tensor:
    """The loss of an action whose returns are to be those of a model action, less a shortfall."""
    targets = model_head.bootstrap(
        -shortfall, ops.ones_like(shortfall), model_outputs, model_action
    )
    _, losses = head.errors_and_losses(head.action_values.select(outputs, action), targets)
    return losses


def hinge_loss(inputs: LossInput, q_values: Tensor, margins: Tensor) -> Tensor:
    """For each row, how far its actions are above their margins. It also raises the teacher's.

    That decides where C51's lowest atom is fixed, and leaves no room below. The margins are
    narrowed, so that the teacher's value need not rise much.
    """
    head = inputs.online.head
    size = size_of_values(inputs, ops.stop_gradient(head.action_values.best_value(q_values)))
    margins = ops.minimum(margins, _WIDEST_HINGE * size)
    of_teacher = head.action_values.best_of_own_branch(masked(q_values, margins > 0))
    excess = ops.relu(masked(q_values + margins - of_teacher, inputs.batch.illegal_actions))
    return head.scale.normalize(ops.sum(excess, axis=1))


def size_of_values(inputs: LossInput, values: Tensor) -> Tensor:
    """The mean size of the batch's values, by which a margin fits rewards in any units."""
    least = _LEAST_SIZE / inputs.online.head.scale.normalize(ops.ones(()))  # rewards may all be 0
    return ops.maximum(ops.sum(inputs.shares * ops.abs(values)), least)
