"""What a head's outputs mean in the env's units: as they are, or by a range that can move."""

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.scaling import output_layers
from rainbow_keras.networks import register
from rainbow_keras.networks.return_range import ReturnRange
from rainbow_keras.settings.groups import HeadSettings

_MOST_ATOM_WEIGHT = 1e6


class Scale:
    """Outputs are returns as they are, and C51's atoms lie evenly from `v_min` to `v_max`.

    Attributes:
        output_layers: the network's last layers. Under dueling, the value's comes first.
    """

    def __init__(self, settings: HeadSettings) -> None:
        self.output_layers: list[keras.Layer] = []
        self._settings = settings

    def add_returns_layer(self, outputs: Tensor) -> Tensor:
        """While a model is built: from plain outputs to returns."""
        return outputs

    def add_mean_layer(self, logits: Tensor, name: str = "expected_value") -> Tensor:
        """While a model is built: from C51's logits to Q-values."""
        ends = {"v_min": self._settings.v_min, "v_max": self._settings.v_max}
        shape = (self._settings.nb_actions,)
        return layers.Lambda(expected_value, shape, arguments=ends, name=name)(logits)

    def support(self) -> Tensor:
        """C51's atoms."""
        return ops.linspace(self._settings.v_min, self._settings.v_max, self._settings.nb_atoms)

    def atoms(self) -> np.ndarray:
        """The support, as an array."""
        return np.linspace(self._settings.v_min, self._settings.v_max, self._settings.nb_atoms)

    def atom_weights(self, logits: Tensor) -> Tensor | None:
        """How much each atom counts in C51's loss. None is the same for all."""
        return None

    def normalize(self, returns: Tensor) -> Tensor:
        """Returns in the units that a loss measures errors in."""
        return returns

    def typical_reward(self) -> Tensor | float:
        return 1.0


class AdaptiveScale(Scale):
    """Outputs are read by a `ReturnRange` layer, so the scale is saved with the weights."""

    def __init__(self, settings: HeadSettings) -> None:
        super().__init__(settings)
        self.range = ReturnRange(settings.enable_c51, settings.robust_scaling, name="return_range")

    def add_returns_layer(self, outputs: Tensor) -> Tensor:
        return self.range(outputs)

    def add_mean_layer(self, logits: Tensor, name: str = "expected_value") -> Tensor:
        return self.range(logits)

    def support(self) -> Tensor:
        return self.range.atoms(self._settings.nb_atoms)

    def atoms(self) -> np.ndarray:
        return np.array(self.support(), float)

    def atom_weights(self, logits: Tensor) -> Tensor | None:
        """A chance of 0.0001 on an atom of 10,000 moves a mean by 1, and must count accordingly."""
        if not self.range.is_robust:
            return None
        sizes = self.range.typical_return + ops.abs(self.support())
        expected_size = ops.sum(ops.softmax(logits) * sizes, axis=-1, keepdims=True)
        return ops.stop_gradient(ops.clip(sizes / expected_size, 1, _MOST_ATOM_WEIGHT))

    def normalize(self, returns: Tensor) -> Tensor:
        return returns / self.range.unit()

    def typical_reward(self) -> Tensor | float:
        return self.range.typical_reward if self.range.is_robust else 1.0

    def start(self, ends: np.ndarray, typical: np.ndarray, rewards_are_sparse: bool) -> None:
        """Sets the first range, before the network has learned anything."""
        self.range.move(ends, typical)
        # Dense rewards soon outgrow the first range. Sparse ones do not, and a first guess in its
        # middle would make standing still look better than reaching the goal.
        if self.range.of_logits and rewards_are_sparse:
            output_layers.favour_zero(self.output_layers, self.atoms())

    def move(self, ends: np.ndarray, typical: np.ndarray) -> None:
        """Moves the range. As in PopArt, the last layers make up for it, so the values stay."""
        if self.range.of_logits:
            old_atoms = self.atoms()
            self.range.move(ends, typical)
            output_layers.move_logits(self.output_layers, old_atoms, self.atoms())
        else:
            old_unit = self.range.unit()
            self.range.move(ends, typical)
            output_layers.rescale(self.output_layers, old_unit / self.range.unit())


@register
def expected_value(logits: Tensor, v_min: float, v_max: float) -> Tensor:
    """The mean of each action's distribution: [B, A, Z] to [B, A]."""
    return ops.sum(ops.softmax(logits) * ops.linspace(v_min, v_max, logits.shape[-1]), axis=-1)
