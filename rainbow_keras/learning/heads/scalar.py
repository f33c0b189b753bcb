"""The plain head, with one Q-value per action, and the base of the others."""

import math

import keras
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads.action_values import ActionValues, select
from rainbow_keras.learning.heads.branching import BranchingActionValues
from rainbow_keras.learning.scaling import make_scale
from rainbow_keras.learning.scaling.output_layers import linear_output_layers
from rainbow_keras.learning.target_values import Targets
from rainbow_keras.networks.dueling import before_last_layer, join_streams
from rainbow_keras.networks.inputs import check_q_output, input_structure
from rainbow_keras.networks.naming import rename_clashing_layers
from rainbow_keras.networks.q_network import Layers
from rainbow_keras.settings.groups import HeadSettings


class Head:
    """Builds a network's last layers, and gives Q-values, targets and a loss from their outputs.

    Attributes:
        scale: what the outputs mean in the env's units.
        action_values: how an action's value is read off the outputs.
    """

    shape: tuple[int, ...] = ()  # of one action's outputs

    def __init__(self, settings: HeadSettings) -> None:
        self.settings = settings
        self.scale = make_scale(settings)
        self.action_values = ActionValues(settings.nb_actions)
        if settings.action_branches:
            self.action_values = BranchingActionValues(settings.action_branches)
        self._sigma = settings.noisy_sigma if settings.enable_noisynet else None

    def build(self, features: Tensor, make: Layers) -> tuple[Tensor, Tensor]:
        """Adds its layers. Returns the outputs that are trained, and their Q-values."""
        q_values = self.scale.add_returns_layer(self._streams(features, make))
        return q_values, q_values

    def wrap(self, model: keras.Model, make: Layers) -> keras.Model:
        """A user's whole Q-network. As in keras-rl, dueling replaces its last layer."""
        settings = self.settings
        if self.shape or settings.enable_noisynet:
            raise ValueError(
                "Noisy layers and distributions of returns need our head. "
                "Leave the output layer off your model, and pass it as torso= in place of model=."
            )
        check_q_output(model, settings.nb_actions, settings.window_length)
        outputs = model.outputs[0]
        if settings.enable_dueling_network:
            streams = make.dense(before_last_layer(model), 1 + settings.nb_actions, "streams")
            outputs = join_streams(streams, settings.dueling_type)
            self.scale.output_layers.append(make.latest)
        else:
            self.scale.output_layers += linear_output_layers(model)
        q_values = self.scale.add_returns_layer(self.action_values.add_layers(outputs))
        if q_values is model.outputs[0]:
            return model
        rename_clashing_layers(input_structure(model), [q_values])
        return keras.Model(input_structure(model), q_values, name="q_network")

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs

    def reported_q_values(self, outputs: Tensor) -> Tensor:
        """The Q-values that users see. They rank the actions as `q_values` does."""
        return self.q_values(outputs)

    def distributions(self, outputs: Tensor) -> Tensor:
        return outputs

    def returns(self, outputs: Tensor, choice: Tensor) -> tuple[Tensor, Tensor | float]:
        """The chosen action's possible returns and their probabilities, both [B, Z]."""
        return select(outputs, choice)[:, None], 1.0

    def bootstrap(
        self, rewards: Tensor, discounts: Tensor, next_outputs: Tensor, choice: Tensor
    ) -> Targets:
        """reward + discount * what the next state's outputs say of the chosen action."""
        next_outputs, choice = self.action_values.as_single_actions(next_outputs, choice)
        next_values = select(self.q_values(next_outputs), choice)
        next_returns, probabilities = self.returns(next_outputs, choice)
        q_values = rewards + discounts * next_values
        returns = rewards[:, None] + discounts[:, None] * next_returns
        return Targets(q_values, returns, probabilities, rewards, discounts)

    def errors_and_losses(self, prediction: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """Per sample and unweighted. The errors become priorities."""
        errors = self.scale.normalize(targets.q_values - prediction)
        return errors, huber(errors, self.settings.delta_clip)

    def _streams(self, features: Tensor, make: Layers) -> Tensor:
        nb_actions = self.settings.nb_actions
        if self.settings.enable_dueling_network:
            value = self._stream(features, 1, "value", make)
            advantages = self._stream(features, nb_actions, "advantage", make)
            streams = layers.Concatenate(axis=1, name="streams")([value, advantages])
            outputs = join_streams(streams, self.settings.dueling_type)
        else:
            outputs = self._stream(features, nb_actions, "action", make)
        return self.action_values.add_layers(outputs)

    def _stream(self, features: Tensor, width: int, name: str, make: Layers) -> Tensor:
        hidden = make.hidden(features, self.settings.dense_units, f"{name}_hidden", self._sigma)
        return self._output(hidden, width, name, make)

    def _output(self, hidden: Tensor, width: int, name: str, make: Layers) -> Tensor:
        flat = self._last_layer(hidden, width * math.prod(self.shape), name, make)
        if not self.shape:
            return flat
        return layers.Reshape((width, *self.shape), name=f"{name}_atoms")(flat)

    def _last_layer(self, hidden: Tensor, units: int, name: str, make: Layers) -> Tensor:
        outputs = make.dense(hidden, units, f"{name}_output", self._sigma)
        self.scale.output_layers.append(make.latest)
        return outputs


def huber(errors: Tensor, delta: float | None) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond it."""
    if delta is None:
        return 0.5 * ops.square(errors)
    size = ops.abs(errors)
    return ops.where(size <= delta, 0.5 * ops.square(errors), delta * (size - 0.5 * delta))
