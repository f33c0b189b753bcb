"""Reading an action's value off a head's outputs: [B, A], or [B, A, Z] for a distribution."""

from keras import ops

from rainbow_keras.backend import Tensor


class ActionValues:
    """Each of the A actions has an output of its own. branching.py has the other kind.

    A *choice* is a batch of actions, or else [B, A] probabilities of them.
    """

    def __init__(self, nb_actions: int) -> None:
        self._nb_actions = nb_actions

    def add_layers(self, outputs: Tensor) -> Tensor:
        """While a model is built: any last layer that these outputs need."""
        return outputs

    def one_hot(self, actions: Tensor) -> Tensor:
        return ops.one_hot(actions, self._nb_actions)

    def select(self, outputs: Tensor, choice: Tensor) -> Tensor:
        """The outputs of the chosen action: [B], or [B, Z]."""
        return select(outputs, choice)

    def as_single_actions(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs that each belong to one whole action, and the choice among those."""
        is_distribution = len(outputs.shape) == 3
        if len(choice.shape) > 1 or not is_distribution:
            return outputs, choice
        # Leaving out the other actions saves C51 their softmax.
        nb_rows, nb_actions, *rest = outputs.shape
        rows = nb_actions * ops.arange(nb_rows) + ops.cast(choice, "int32")
        chosen = ops.take(ops.reshape(outputs, (-1, *rest)), rows, axis=0)
        return chosen[:, None], ops.ones((nb_rows, 1))

    def best(self, q_values: Tensor) -> Tensor:
        return ops.argmax(q_values, axis=1)

    def best_value(self, q_values: Tensor) -> Tensor:
        return ops.max(q_values, axis=1)

    def best_of_own_branch(self, q_values: Tensor) -> Tensor:
        """For each output, the highest of those that it competes with: [B, A], or [B, 1]."""
        return ops.max(q_values, axis=1, keepdims=True)

    def log_policy(self, scores: Tensor) -> Tensor:
        """The log of a softmax over the actions."""
        return ops.log_softmax(scores)

    def log_probability(self, log_policy: Tensor, actions: Tensor) -> Tensor:
        return select(log_policy, actions)


def select(per_action: Tensor, choice: Tensor) -> Tensor:
    """Each row's entry for its action: [B, A] to [B], or [B, A, Z] to [B, Z].

    A choice of [B, A] probabilities gives the mean entry.
    """
    weights = ops.one_hot(choice, per_action.shape[1]) if len(choice.shape) == 1 else choice
    if len(per_action.shape) == 3:
        weights = weights[..., None]
    return ops.sum(per_action * weights, axis=1)
