"""C51 (Bellemare et al., 2017): a return's distribution, as probabilities on a row of atoms."""

from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads.action_values import select
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.settings.groups import HeadSettings


class C51Head(Head):
    """The outputs are logits, [B, A, Z], over the atoms: the support."""

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__(settings)
        self.shape = (settings.nb_atoms,)

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        logits = layers.Identity(name="atom_logits")(self._streams(features, make))
        return logits, self.scale.add_mean_layer(logits)

    def q_values(self, outputs: Tensor) -> Tensor:
        return mean_of_softmax(outputs, self.scale.support())

    def distributions(self, outputs: Tensor) -> Tensor:
        return ops.softmax(outputs)

    def returns(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        return self.scale.support(), select(ops.softmax(outputs), choice)

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        projected = project(targets.probabilities, targets.returns, self.scale.support())
        divergences = kl_divergence(projected, prediction, self.scale.atom_weights(prediction))
        return divergences, divergences


def mean_of_softmax(logits: Tensor, atoms: Tensor) -> Tensor:
    """sum(softmax(logits) * atoms): [..., Z] to [...].

    One matrix product gives both that sum and the softmax's own, which is far quicker on a CPU.
    """
    weights = ops.exp(logits - ops.stop_gradient(ops.max(logits, axis=-1, keepdims=True)))
    columns = ops.stack([atoms, ops.ones_like(atoms)], axis=1)
    sums = ops.matmul(ops.reshape(weights, (-1, atoms.shape[0])), columns)
    return ops.reshape(sums[:, 0] / sums[:, 1], logits.shape[:-1])


def project(probabilities: Tensor, returns: Tensor, atoms: Tensor) -> Tensor:
    """Moves [B, Z] probabilities of any [B, Z] returns onto the atoms.

    Each probability is shared between the two atoms around its return. They are always two
    different atoms, so landing exactly on one needs no special case.
    """
    nb_rows = returns.shape[0]
    nb_atoms = atoms.shape[0]
    returns = ops.ravel(ops.clip(returns, atoms[0], atoms[-1]))
    lower = ops.clip(_nb_atoms_below(returns, atoms) - 1, 0, nb_atoms - 2)
    upper_share = (returns - ops.take(atoms, lower)) / ops.take(ops.diff(atoms), lower)

    # The rows are laid end to end, so that one sum by segment serves them all.
    masses = ops.ravel(probabilities)
    cells = lower + ops.repeat(nb_atoms * ops.arange(nb_rows), probabilities.shape[1])
    projected = ops.segment_sum(masses * (1 - upper_share), cells, nb_rows * nb_atoms)
    projected += ops.segment_sum(masses * upper_share, cells + 1, nb_rows * nb_atoms)
    return ops.reshape(projected, (nb_rows, nb_atoms))


def _nb_atoms_below(returns: Tensor, atoms: Tensor) -> Tensor:
    """As `searchsorted(atoms, returns)`. On a CPU, it is quicker to count by a matrix product."""
    is_below = ops.cast(atoms < returns[:, None], "float32")
    counts = ops.matmul(is_below, ops.ones((atoms.shape[0], 1)))
    return ops.cast(counts[:, 0], "int32")


def kl_divergence(targets: Tensor, logits: Tensor, weights: Tensor | None = None) -> Tensor:
    """KL(targets || softmax(logits)): [B, Z] to [B]. `weights` do not move its minimum."""
    log_probabilities = ops.log_softmax(logits)
    terms = targets * (ops.log(ops.maximum(targets, 1e-30)) - log_probabilities)
    if weights is not None:
        # The two added parts sum to 0 over the atoms, and give each term a minimum of its own.
        terms = weights * (terms - targets + ops.exp(log_probabilities))
    return ops.sum(terms, axis=-1)
