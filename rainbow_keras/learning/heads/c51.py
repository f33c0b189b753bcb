"""C51 (Bellemare et al., 2017): a return's distribution, as probabilities on a row of atoms."""

import warnings

import numpy as np
from keras import layers, ops

from rainbow_keras.learning.heads.choices import select
from rainbow_keras.learning.heads.return_scale import Targets
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.settings.groups import HeadSettings

_FADING = 6.0  # off the logit of an atom that has earned no mass yet
_MOST_EMPHASIS = 1e6
_CLIPPING_LIMIT = 0.05  # of the targets, averaged over about a hundred calls


class C51Head(Head):
    """The outputs are logits, [B, A, Z], over the atoms: the support."""

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__(settings)
        self.shape = (settings.nb_atoms,)
        self._ends = {"v_min": settings.v_min, "v_max": settings.v_max}
        self._share_clipped, self._has_warned = 0.0, False

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        logits = layers.Identity(name="atom_logits")(self._streams(features, make))
        if self.scale is not None:
            return logits, self.scale.range(logits)
        shape = (self.nb_actions,)
        mean = layers.Lambda(expected_value, shape, arguments=self._ends, name="expected_value")
        return logits, mean(logits)

    def atoms(self) -> np.ndarray:
        if self.scale is None:
            return np.linspace(self.settings.v_min, self.settings.v_max, self.settings.nb_atoms)
        return np.array(self._support(), float)

    def q_values(self, outputs: Tensor) -> Tensor:
        return ops.sum(ops.softmax(outputs) * self._support(), axis=-1)

    def distributions(self, outputs: Tensor) -> Tensor:
        return ops.softmax(outputs)

    def returns(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        return self._support(), select(ops.softmax(outputs), choice)

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        wanted = project(targets.probabilities, targets.returns, self._support())
        divergences = kl_divergence(wanted, prediction, self._emphasis(prediction))
        return divergences, divergences

    def watch(self, targets: Targets, rewards: Tensor) -> Tensor:
        """The share of the targets that a fixed support cannot express."""
        if self.scale is not None:
            return super().watch(targets, rewards)
        low, high = self._ends.values()
        return ops.mean(ops.cast((targets.q_values < low) | (targets.q_values > high), "float32"))

    def hear(self, finding: float) -> None:
        self._share_clipped += 0.01 * (finding - self._share_clipped)
        if min(finding, self._share_clipped) > _CLIPPING_LIMIT and not self._has_warned:
            self._has_warned, (low, high) = True, self._ends.values()
            warnings.warn(
                f"{finding:.0%} of the C51 targets lie outside the support and are clipped. Widen "
                f"v_min={low:g} and v_max={high:g} to cover the discounted returns, or use "
                "enable_quantiles in place of enable_c51.",
                stacklevel=2,
            )

    def move_range(self, ends: np.ndarray, typical: np.ndarray) -> None:
        assert self.scale is not None
        old = self.atoms()
        self.scale.range.move(ends, typical)
        self.move_logits_from(old)

    def move_logits_from(self, old: np.ndarray) -> None:
        """Changes the last layers, so that each atom has the logit of its place among the old."""
        new = self.atoms()
        mixing = np.array([np.interp(new, old, row) for row in np.eye(len(old))])
        fading = _fading(new, old[0], old[-1])
        for weight in (weight for layer in self.last_layers for weight in layer.weights):
            logits = weight.numpy().reshape(-1, len(old)) @ mixing
            if weight is self.last_layers[0].bias:
                logits -= fading
            weight.assign(logits.reshape(weight.shape))

    def _start(self, rewards: np.ndarray) -> None:
        # Dense rewards soon outgrow the first range. Sparse ones do not, and a first guess in its
        # middle would make standing still look better than reaching the goal.
        if np.mean(rewards == 0) > 0.5:
            atoms, bias = self.atoms(), self.last_layers[0].bias
            bias.assign((bias.numpy().reshape(-1, len(atoms)) - _fading(atoms, 0, 0)).ravel())

    def _emphasis(self, logits: Tensor) -> Tensor:
        """A chance of 0.0001 on an atom of 10,000 moves a mean by 1, and must count accordingly."""
        if self.scale is None or not self.scale.range.bends:
            return None
        sizes = self.scale.range.typical[1] + ops.abs(self._support())
        expected = ops.sum(ops.softmax(logits) * sizes, axis=-1, keepdims=True)
        return ops.stop_gradient(ops.clip(sizes / expected, 1, _MOST_EMPHASIS))

    def _support(self) -> Tensor:
        if self.scale is None:
            return ops.linspace(*self._ends.values(), self.settings.nb_atoms)
        return self.scale.range.atoms(self.settings.nb_atoms)


@register
def expected_value(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    """The mean of each action's distribution: [B, A, Z] to [B, A]."""
    return ops.sum(ops.softmax(logits) * ops.linspace(v_min, v_max, logits.shape[-1]), axis=-1)


def _fading(atoms: np.ndarray, low: float, high: float) -> np.ndarray:
    """What to take off each logit, so that the mass stays between `low` and `high`."""
    gaps, beyond = np.gradient(atoms), np.abs(atoms - np.clip(atoms, low, high))
    return _FADING * np.minimum(beyond / gaps, 1) + np.log1p(beyond / max(high - low, gaps.min()))


def project(probabilities: Tensor, returns: Tensor, atoms: Tensor) -> Tensor:
    """Moves [B, Z] probabilities of any [B, Z] returns onto the atoms.

    Each mass is shared between the two atoms around its return. They are always two different
    atoms, so landing exactly on one needs no special case.
    """
    nb_rows, nb_atoms = returns.shape[0], atoms.shape[0]
    returns = ops.ravel(ops.clip(returns, atoms[0], atoms[-1]))
    lower = ops.clip(ops.searchsorted(atoms, returns) - 1, 0, nb_atoms - 2)
    nearness = (returns - ops.take(atoms, lower)) / ops.take(ops.diff(atoms), lower)  # to the upper
    masses = ops.ravel(probabilities)
    cells = lower + ops.repeat(nb_atoms * ops.arange(nb_rows), probabilities.shape[1])
    projected = ops.segment_sum(masses * (1 - nearness), cells, nb_rows * nb_atoms)
    projected += ops.segment_sum(masses * nearness, cells + 1, nb_rows * nb_atoms)
    return ops.reshape(projected, (nb_rows, nb_atoms))


def kl_divergence(targets: Tensor, logits: Tensor, weights: Tensor = None) -> Tensor:
    """KL(targets || softmax(logits)): [B, Z] to [B]. `weights` do not move its minimum."""
    log_chances = ops.log_softmax(logits)
    terms = targets * (ops.log(ops.maximum(targets, 1e-30)) - log_chances)
    if weights is not None:
        terms = weights * (terms - targets + ops.exp(log_chances))
    return ops.sum(terms, axis=-1)
