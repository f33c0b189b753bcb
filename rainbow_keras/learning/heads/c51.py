"""C51 (Bellemare et al., 2017): a return's distribution, as probabilities on a row of atoms."""

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.config import Config
from rainbow_keras.learning.heads.scalar import Head, Returns, last_layers, select
from rainbow_keras.networks import Tensor, register
from rainbow_keras.networks.return_range import ReturnRange

_FADING = 6.0  # off the logit of an atom beyond the old support, which has earned no mass yet


class C51Head(Head):
    """The outputs are logits, [B, A, Z], over evenly spaced atoms: the support."""

    output_layer = "atom_logits"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.size, self._ends = config.nb_atoms, {"v_min": config.v_min, "v_max": config.v_max}

    def atoms(self) -> np.ndarray:
        ends = self._ends.values() if self.return_range is None else self.return_range.ends.numpy()
        low, high = map(float, ends)
        return np.linspace(low, high, self.size)

    def build(self, outputs: Tensor) -> Tensor:
        logits = layers.Identity(name=self.output_layer)(outputs)
        if self.config.scale_returns:
            return ReturnRange(True, name="return_range")(logits)
        shape = outputs.shape[1:2]
        mean = layers.Lambda(expected_value, shape, arguments=self._ends, name="expected_value")
        return mean(logits)

    def q_values(self, outputs: Tensor) -> Tensor:
        return ops.sum(ops.softmax(outputs) * self._support(), axis=-1)

    def distributions(self, outputs: Tensor) -> Tensor:
        return ops.softmax(outputs)

    def returns(self, outputs: Tensor, choice: Tensor) -> Returns:
        return self._support(), select(ops.softmax(outputs), choice)

    def targets(self, returns: Tensor, probabilities: Tensor) -> Tensor:
        return project(probabilities, returns, self._support())

    def errors_and_losses(self, taken: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        divergences = kl_divergence(targets, taken)
        return divergences, divergences

    def share_clipped(self, target_q_values: Tensor) -> Tensor:
        if self.return_range is not None:
            return 0.0  # the support will follow them
        low, high = self._ends.values()
        return ops.mean(ops.cast((target_q_values < low) | (target_q_values > high), "float32"))

    def move_range(self, ends: np.ndarray, model: keras.Model) -> None:
        old = self.atoms()
        self.return_range.ends.assign(ends)
        move_logits(model, old, self.atoms())

    def start_at_zero(self, model: keras.Model) -> None:
        atoms = self.atoms()
        _fade(model, np.abs(atoms) / (atoms[1] - atoms[0]))

    def _support(self) -> Tensor:
        if self.return_range is None:
            return ops.linspace(*self._ends.values(), self.size)
        return self.return_range.atoms(self.size)

    @staticmethod
    def export(logits: Tensor, v_min: float, v_max: float) -> Tensor:
        """`expected_value` in Keras's own layers."""
        mean = layers.Dense(1, use_bias=False)
        q_values = ops.squeeze(mean(ops.softmax(logits)), -1)
        mean.set_weights([np.linspace(v_min, v_max, logits.shape[-1])[:, None]])
        return q_values


@register
def expected_value(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    """The mean of each action's distribution: [B, A, Z] to [B, A]."""
    return ops.sum(ops.softmax(logits) * ops.linspace(v_min, v_max, logits.shape[-1]), axis=-1)


def move_logits(model: keras.Model, old: np.ndarray, new: np.ndarray) -> None:
    """Changes the last layers, so that each new atom has the logit of its place among the old."""
    mixing = np.array([np.interp(new, old, row) for row in np.eye(len(old))])
    beyond = np.abs(new - np.clip(new, old[0], old[-1])) / (new[1] - new[0])
    for layer in last_layers(model):
        for weight in layer.weights:
            logits = weight.numpy().reshape(-1, len(old)) @ mixing
            if weight.name == "bias" and layer.name != "advantage_output":
                logits -= _FADING * np.minimum(beyond, 1)
            weight.assign(logits.reshape(weight.shape))


def _fade(model: keras.Model, distances: np.ndarray) -> None:
    """Lowers the logit of each atom that lies some atoms away from where the mass belongs."""
    for layer in last_layers(model):
        if layer.name != "advantage_output":
            logits = layer.bias.numpy().reshape(-1, len(distances))
            layer.bias.assign((logits - _FADING * np.minimum(distances, 1)).ravel())


def project(probabilities: Tensor, returns: Tensor, atoms: Tensor) -> Tensor:
    """Moves [B, Z] probabilities of any [B, Z] returns onto the atoms.

    A triangular kernel shares each mass between the two atoms around its return, so landing
    exactly on an atom needs no special case.
    """
    inside, nb_atoms = ops.clip(returns, atoms[0], atoms[-1]), atoms.shape[0]
    positions = (inside - atoms[0]) * ((nb_atoms - 1) / (atoms[-1] - atoms[0]))
    distances = ops.abs(positions[:, :, None] - ops.arange(nb_atoms, dtype="float32"))
    return ops.matmul(probabilities[:, None], ops.relu(1 - distances))[:, 0]


def kl_divergence(targets: Tensor, logits: Tensor) -> Tensor:
    """KL(targets || softmax(logits)): [B, Z] to [B]."""
    log_targets = ops.log(ops.maximum(targets, 1e-30))
    return ops.sum(targets * (log_targets - ops.log_softmax(logits)), axis=-1)
