"""The loss on a batch of B sequences of T steps. Each step is a transition like any other."""

from keras import ops

from rainbow_keras.backend.compiled import Tensor
from rainbow_keras.learning.heads import Head
from rainbow_keras.learning.targets import Network, TargetRule
from rainbow_keras.learning.update import Findings
from rainbow_keras.transition import Transition

_LARGEST = 0.9  # the weight of a sequence's largest error in its priority, beside the mean's


def as_steps(batch: Transition, nb_steps: int) -> Transition:
    """[B * T] n-step transitions. Their states are row numbers among the [B * (T + 1)] outputs."""
    size, length = batch.reward.shape
    reward, discount, span = batch.reward, batch.discount, ops.ones((size, length), "int32")
    goes_on = batch.loss_mask
    for ahead in range(1, min(nb_steps, length)):
        later = [
            ops.pad(x[:, ahead:], [(0, 0), (0, ahead)]) for x in (batch.reward, batch.discount)
        ]
        goes_on &= ops.pad(batch.return_mask[:, ahead:], [(0, 0), (0, ahead)]) & (discount != 0)
        reward = ops.where(goes_on, reward + discount * later[0], reward)
        discount = ops.where(goes_on, discount * later[1], discount)
        span += ops.cast(goes_on, "int32")

    def flat(x: Tensor) -> Tensor:
        return None if x is None else ops.reshape(x, (-1, *x.shape[2:]))

    rows = ops.reshape(ops.arange(size * (length + 1)), (size, -1))[:, :-1]
    masks = flat(batch.next_illegal_actions)
    masks = (
        None if masks is None else ops.take(masks, ops.arange(size * length) + flat(span) - 1, 0)
    )
    reward, discount = (ops.where(batch.loss_mask, x, 0.0) for x in (reward, discount))
    fields = rows, rows + span, batch.action, reward, discount, batch.illegal_actions
    return Transition(*map(flat, fields))._replace(next_illegal_actions=masks)


def findings(
    batch: Transition,
    weights: Tensor,
    online: tuple[Tensor, Head],
    target: tuple[Tensor, Head],
    target_rule: TargetRule,
    nb_steps: int,
) -> Findings:
    """From both networks' outputs for every frame, each with its head."""

    def known(outputs: Tensor, head: Head) -> Network:
        return Network(lambda rows: ops.take(ops.stop_gradient(outputs), rows, 0), head, None)

    steps, (outputs, head) = as_steps(batch, nb_steps), online
    targets = target_rule(known(*online), known(*target), steps)
    shape = outputs.shape[1:]
    outputs = ops.reshape(
        ops.reshape(outputs, (weights.shape[0], -1, *shape))[:, :-1], (-1, *shape)
    )
    errors, losses = head.errors_and_losses(head.choices.select(outputs, steps.action), targets)

    # Padding and the burn-in count for nothing.
    counts = ops.cast(batch.loss_mask, "float32")
    shares = counts / ops.sum(counts)
    loss = ops.sum(weights[:, None] * shares * ops.reshape(losses, counts.shape))
    errors = counts * ops.abs(ops.reshape(errors, counts.shape))
    means = ops.sum(errors, axis=1) / ops.sum(counts, axis=1)
    priorities = _LARGEST * ops.max(errors, axis=1) + (1 - _LARGEST) * means
    return Findings(loss, priorities, targets, head.q_values(outputs), steps, ops.ravel(shares))
