"""The values of branches under C51, where it is the logits that add up, and not the values.

The mean of one output's softmax ranks the choices in its branch, which is all that acting and
learning need. But it is not the value of that choice while the other branches choose at random.
That value is an average over whole actions, which this head works out when a user asks for it.
"""

from collections.abc import Sequence

import numpy as np
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads.branch_layout import BranchLayout
from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.networks import register
from rainbow_keras.networks.q_network import Layers

# The average is over this many whole actions at most, or over fewer for a very large head.
_MOST_ACTIONS = 240
_FEWEST_ACTIONS = 4
_MOST_LOGITS = 250_000  # for one state


class BranchingC51Head(C51Head):
    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        logits, scores = super().build(features, make)
        sizes = {"sizes": self._sizes}
        marginal = layers.Lambda(
            marginal_logits, logits.shape[1:], arguments=sizes, name="marginal"
        )
        values = self.scale.add_mean_layer(marginal(logits), name="marginal_value")
        ranked = layers.Lambda(ranked_like, scores.shape[1:], arguments=sizes, name="ranked")
        return logits, ranked([values, scores])

    def reported_q_values(self, outputs: Tensor) -> Tensor:
        values = self.q_values(marginal_logits(outputs, self._sizes))
        return ranked_like([values, self.q_values(outputs)], self._sizes)

    def distributions(self, outputs: Tensor) -> Tensor:
        return ops.softmax(marginal_logits(outputs, self._sizes))

    @property
    def _sizes(self) -> list[int]:
        return list(self.settings.action_branches or ())


@register
def marginal_logits(logits: Tensor, sizes: Sequence[int]) -> Tensor:
    """[B, A, Z]: the logits of each choice's return, while the other branches choose at random."""
    layout = BranchLayout(sizes)
    count = np.clip(_MOST_LOGITS // (logits.shape[1] * logits.shape[2]), _FEWEST_ACTIONS, None)
    actions = _whole_actions(sizes, min(count, _MOST_ACTIONS)) + layout.starts  # [K, D]

    advantages = logits - ops.mean(logits, axis=1, keepdims=True)
    chosen = ops.take(advantages, actions, axis=1)  # [B, K, D, Z]
    of_other_branches = ops.sum(chosen, axis=2, keepdims=True) - chosen
    others = ops.take(of_other_branches, layout.branch_of_output, axis=2)  # [B, K, A, Z]
    probabilities = ops.mean(ops.softmax(ops.expand_dims(logits, 1) + others), axis=1)
    return ops.log(ops.maximum(probabilities, 1e-30))


@register
def ranked_like(values_and_scores: Sequence[Tensor], sizes: Sequence[int]) -> Tensor:
    """[B, A] values, of which each branch's highest goes to its highest score, and so on.

    The two orders differ only between choices that are nearly as good as each other. Keeping the
    scores' order makes the best Q-value that of the action which the agent really takes.
    """
    layout = BranchLayout(sizes)
    values, scores = map(layout.by_branch, values_and_scores)
    ranks = ops.argsort(ops.argsort(-scores))
    ranked = ops.take_along_axis(-ops.sort(-values), ranks, axis=2)
    columns = np.arange(sum(sizes)) - layout.starts[layout.branch_of_output]
    places = (layout.branch_of_output * max(sizes) + columns).astype(np.int32)
    return ops.take(ops.reshape(ranked, (-1, len(sizes) * max(sizes))), places, axis=1)


def _whole_actions(sizes: Sequence[int], count: int) -> np.ndarray:
    """All the actions, or a fixed sample in which a branch makes each choice equally often."""
    if np.sum(np.log(sizes)) <= np.log(count):
        return np.indices(sizes, np.int32).reshape(len(sizes), -1).T
    rng = np.random.default_rng(0)
    columns = [rng.permutation(np.arange(count) * size // count) for size in sizes]
    return np.array(columns, np.int32).T
