"""The plain head, with one Q-value per action, and the base of the others."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.learning.heads.choices import BranchChoices, OneChoice, select
from rainbow_keras.learning.heads.return_scale import ReturnScale, Review, Targets
from rainbow_keras.networks import Tensor
from rainbow_keras.networks.dueling import before_last_layer, join_streams
from rainbow_keras.networks.inputs import check_q_output, input_structure
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.settings.groups import HeadSettings


class Head:
    """Each network has its own, which holds its last layers and its scale of returns."""

    shape: tuple[int, ...] = ()  # of one action's outputs

    def __init__(self, settings: HeadSettings) -> None:
        self.settings, self.nb_actions = settings, settings.nb_actions
        self.scale, self._sigma = None, settings.noisy_sigma if settings.enable_noisynet else None
        if settings.scale_returns:
            two_sided = bool(settings.enable_self_play)
            self.scale = ReturnScale(settings.enable_c51, settings.robust_scaling, two_sided)
        sizes = settings.action_branches
        self.choices = BranchChoices(sizes) if sizes else OneChoice(self.nb_actions)
        self.last_layers: list[Any] = []  # under dueling, the value's and then the advantages'

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        """Adds its layers. Returns the outputs that are trained, and their Q-values."""
        outputs = self._streams(features, make)
        outputs = outputs if self.scale is None else self.scale.range(outputs)
        return outputs, outputs

    def take_over(self, model: keras.Model, make: Layers) -> keras.Model:
        """A user's whole Q-network. As in keras-rl, dueling replaces its last layer."""
        settings = self.settings
        if self.shape or settings.enable_noisynet or settings.scale_returns:
            raise ValueError(
                "Noisy layers, distributions of returns and scale_returns need our head. "
                "Leave the output layer off your model, and pass it as torso= in place of model=."
            )
        check_q_output(model, self.nb_actions, settings.window_length)
        if not (settings.enable_dueling_network or settings.action_branches):
            return model
        q_values = model.outputs[0]
        if settings.enable_dueling_network:
            streams = make.dense(before_last_layer(model), 1 + self.nb_actions, "streams")
            q_values = join_streams(streams, settings.dueling_type)
        q_values = self.choices.finish(q_values)
        return keras.Model(input_structure(model), q_values, name="q_network")

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs

    def distributions(self, outputs: Tensor) -> Tensor:
        return outputs

    def returns(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor]:
        """The chosen action's possible returns and their probabilities, both [B, Z]."""
        return select(outputs, choice)[:, None], 1.0

    def bootstrap(
        self, rewards: Tensor, discounts: Tensor, later: Tensor, choice: Tensor
    ) -> Targets:
        """reward + discount * what the `later` outputs say of the chosen action."""
        later, choice = self.choices.narrow(later, choice)
        q_values = rewards + discounts * select(self.q_values(later), choice)
        returns, probabilities = self.returns(later, choice)
        returns = rewards[:, None] + discounts[:, None] * returns
        return Targets(q_values, returns, probabilities, rewards, discounts)

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """Per sample and unweighted. The errors become priorities."""
        errors = self._unitless(targets.q_values - prediction)
        return errors, huber(errors, self.settings.delta_clip)

    # Keeping the outputs on the scale of the returns

    def prepare(self, rewards: np.ndarray) -> None:
        """Called before each update."""
        if self.scale is not None and self.scale.begins_with(rewards):
            self._start(rewards)

    def watch(self, targets: Targets, rewards: Tensor) -> Tensor:
        """Part of each update. Its result, one number, comes back to `hear`."""
        if self.scale is not None:
            self.scale.watch(targets, rewards)
        return 0.0

    def hear(self, finding: float) -> None:
        """Called after each update."""

    def review(self, progress: float) -> Review:
        """Called after each sync, with the share of a fitted run that has passed."""
        return Review() if self.scale is None else self.scale.review(progress)

    def typical_reward(self) -> Tensor:
        return self.scale.range.typical[0] if self.scale and self.scale.range.bends else 1.0

    def move_range(self, ends: np.ndarray, typical: np.ndarray) -> None:
        """As in PopArt, the last layers make up for the change."""
        assert self.scale is not None
        before = self.scale.range.unit()
        self.scale.range.move(ends, typical)
        for weight in (weight for layer in self.last_layers for weight in layer.weights):
            weight.assign(weight * (before / self.scale.range.unit()))

    def variables(self) -> dict[str, list[Any]]:
        """What a checkpoint must keep besides the weights."""
        return {} if self.scale is None else {"return_scale": self.scale.variables}

    def _start(self, rewards: np.ndarray) -> None:
        """The first rewards have set the range. Plain outputs start near 0, which suits any."""

    def _unitless(self, returns: Tensor) -> Tensor:
        return returns if self.scale is None else returns / self.scale.range.unit()

    def _streams(self, features: Tensor, make: Layers) -> Tensor:
        if not self.settings.enable_dueling_network:
            return self.choices.finish(self._stream(features, self.nb_actions, "action", make))
        value = self._stream(features, 1, "value", make)
        advantages = self._stream(features, self.nb_actions, "advantage", make)
        streams = layers.Concatenate(axis=1, name="streams")([value, advantages])
        return self.choices.finish(join_streams(streams, self.settings.dueling_type))

    def _stream(self, features: Tensor, width: int, name: str, make: Layers) -> Tensor:
        hidden = make.hidden(features, self.settings.dense_units, f"{name}_hidden", self._sigma)
        return self._output(hidden, width, name, make)

    def _output(self, hidden: Tensor, width: int, name: str, make: Layers) -> Tensor:
        flat = self._last_layer(hidden, int(width * np.prod(self.shape)), name, make)
        if not self.shape:
            return flat
        return layers.Reshape((width, *self.shape), name=f"{name}_atoms")(flat)

    def _last_layer(self, hidden: Tensor, units: int, name: str, make: Layers) -> Tensor:
        outputs = make.dense(hidden, units, f"{name}_output", self._sigma)
        self.last_layers.append(make.latest)
        return outputs


def huber(errors: Tensor, delta: float | None) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it."""
    if delta is None:
        return 0.5 * ops.square(errors)
    size = ops.abs(errors)
    return ops.where(size <= delta, 0.5 * ops.square(errors), delta * (size - 0.5 * delta))
