"""Action branching: a choice in each of D branches, with Q = V + the sum of the chosen advantages.

This is DecQN's decomposition (Seyde et al., 2023), which takes their mean. An output is V plus one
advantage, so each branch can pick its best alone. C51's logits add up likewise.
"""

from collections.abc import Sequence

import keras
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads.action_values import ActionValues, select
from rainbow_keras.learning.heads.branch_layout import BranchLayout
from rainbow_keras.networks import register


class BranchingActionValues(ActionValues):
    """The A outputs are the branches end to end, and a batch of actions is [B, D]."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(sum(sizes))
        self._sizes = list(sizes)
        self._layout = BranchLayout(sizes)

    def add_layers(self, outputs: Tensor) -> Tensor:
        arguments = {"sizes": self._sizes}
        layer = layers.Lambda(one_value, outputs.shape[1:], arguments=arguments, name="branches")
        return layer(outputs)

    def one_hot(self, actions: Tensor) -> Tensor:
        """[B, A], with a 1 in each branch. Probabilities have that form already."""
        if keras.backend.is_float_dtype(actions.dtype):
            return actions
        places = ops.cast(actions, "int32") + self._layout.starts
        chosen_in_branch = ops.take(places, self._layout.branch_of_output, axis=1)
        return ops.cast(ops.equal(chosen_in_branch, ops.arange(self._nb_actions)), "float32")

    def select(self, outputs: Tensor, choice: Tensor) -> Tensor:
        # The D chosen outputs hold V D times, so V is taken off D - 1 times. V is their mean.
        nb_extra_values = len(self._sizes) - 1
        return select(outputs, self.one_hot(choice) - nb_extra_values / self._nb_actions)

    def as_single_actions(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        return self.select(outputs, choice)[:, None], ops.ones((outputs.shape[0], 1))

    def best(self, q_values: Tensor) -> Tensor:
        return ops.argmax(self._layout.by_branch(q_values), axis=2)

    def best_value(self, q_values: Tensor) -> Tensor:
        return self.select(q_values, self.best(q_values))

    def best_of_own_branch(self, q_values: Tensor) -> Tensor:
        highest = ops.max(self._layout.by_branch(q_values), axis=2)
        return ops.take(highest, self._layout.branch_of_output, axis=1)

    def log_policy(self, scores: Tensor) -> Tensor:
        """The log of a softmax within each branch."""
        log_totals = ops.logsumexp(self._layout.by_branch(scores), axis=2)
        return scores - ops.take(log_totals, self._layout.branch_of_output, axis=1)

    def log_probability(self, log_policy: Tensor, actions: Tensor) -> Tensor:
        return select(log_policy, self.one_hot(actions))


@register
def one_value(outputs: Tensor, sizes: Sequence[int]) -> Tensor:
    """Shifts the branches to one mean, which is then the state's value V.

    It also divides the advantages by sqrt(D), so that the noise in their sum does not grow with D.
    """
    layout = BranchLayout(sizes)
    x = ops.moveaxis(outputs, 1, -1)
    means = layout.means(x)
    advantages = (x - ops.take(means, layout.branch_of_output, axis=-1)) / len(sizes) ** 0.5
    return ops.moveaxis(ops.mean(means, axis=-1, keepdims=True) + advantages, -1, 1)
