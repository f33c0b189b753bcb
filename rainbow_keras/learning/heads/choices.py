"""Reading a choice off a head's outputs, which are [B, A], or [B, A, Z] for a distribution."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.networks import Tensor, register


def select(per_action: Tensor, actions: Tensor) -> Tensor:
    """Each row's entry for its action: [B, A] to [B], or [B, A, Z] to [B, Z].

    `actions` is [B], or else [B, A] probabilities, which give the mean entry.
    """
    chosen = ops.one_hot(actions, per_action.shape[1]) if len(actions.shape) == 1 else actions
    return ops.sum(per_action * (chosen if len(per_action.shape) == 2 else chosen[..., None]), 1)


class OneChoice:
    """The usual agent, which picks one of its A actions."""

    def __init__(self, nb_actions: int) -> None:
        self._nb_actions = nb_actions

    def one_hot(self, action: Tensor) -> Tensor:
        return ops.one_hot(action, self._nb_actions)

    def finish(self, outputs: Tensor) -> Tensor:
        """Adds any last layer that these choices need."""
        return outputs

    def select(self, outputs: Tensor, choice: Tensor) -> Tensor:
        return select(outputs, choice)

    def narrow(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        """The same, as a choice of one action."""
        return outputs, choice

    def best(self, q_values: Tensor) -> Tensor:
        return ops.argmax(q_values, axis=1)

    def best_value(self, q_values: Tensor) -> Tensor:
        return ops.max(q_values, axis=1)

    def log_policy(self, scores: Tensor) -> Tensor:
        return ops.log_softmax(scores)

    def log_chance(self, log_policy: Tensor, action: Tensor) -> Tensor:
        return select(log_policy, action)


class BranchChoices(OneChoice):
    """A choice in each of D branches: Q = V + the sum of the chosen advantages.

    This is DecQN's decomposition (Seyde et al., 2023), which takes their mean. An output is
    V + one advantage, so each branch can pick its best alone. C51's logits add up likewise.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes, self._owners = list(sizes), np.repeat(np.arange(len(sizes)), sizes)
        self._starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        self._is_real = np.arange(max(sizes)) < np.array(sizes)[:, None]
        self._places = self._is_real * (self._starts[:, None] + np.arange(max(sizes)))

    def finish(self, outputs: Tensor) -> Tensor:
        shape, arguments = outputs.shape[1:], {"sizes": self._sizes}
        return layers.Lambda(one_value, shape, arguments=arguments, name="branches")(outputs)

    def select(self, outputs: Tensor, choice: Tensor) -> Tensor:
        # The D chosen outputs hold V D times over, and V is the mean of all the outputs.
        return select(outputs, self.one_hot(choice) - (len(self._sizes) - 1) / len(self._owners))

    def narrow(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        return self.select(outputs, choice)[:, None], ops.ones((outputs.shape[0], 1))

    def best(self, q_values: Tensor) -> Tensor:
        return ops.argmax(self._by_branch(q_values), axis=2)

    def best_value(self, q_values: Tensor) -> Tensor:
        return self.select(q_values, self.best(q_values))

    def log_policy(self, scores: Tensor) -> Tensor:
        return scores - ops.take(ops.logsumexp(self._by_branch(scores), 2), self._owners, axis=1)

    def log_chance(self, log_policy: Tensor, action: Tensor) -> Tensor:
        return select(log_policy, self.one_hot(action))

    def _by_branch(self, values: Tensor) -> Tensor:
        """[B, A] to [B, D, the largest branch]."""
        return ops.where(self._is_real, ops.take(values, self._places, axis=1), -3e38)

    def one_hot(self, choice: Tensor) -> Tensor:
        """[B, D] actions as [B, A] probabilities, which a soft choice is already."""
        if keras.backend.is_float_dtype(choice.dtype):
            return choice
        chosen = ops.take(ops.cast(choice, "int32") + self._starts, self._owners, axis=1)
        return ops.cast(ops.equal(chosen, ops.arange(len(self._owners))), "float32")


@register
def one_value(outputs: Tensor, sizes: Sequence[int]) -> Tensor:
    """Shifts the branches to one mean, which is then the state's value V.

    It also divides the advantages by sqrt(D), so that the noise in their sum does not grow with D.
    """
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    shares = (owners[:, None] == np.arange(len(sizes))) / np.array(sizes)
    x = ops.moveaxis(outputs, 1, -1)
    means = ops.matmul(x, shares.astype(np.float32))
    advantages = (x - ops.take(means, owners, axis=-1)) / len(sizes) ** 0.5
    return ops.moveaxis(ops.mean(means, axis=-1, keepdims=True) + advantages, -1, 1)
