"""What an update minimises: the switches, put together from the pure functions in losses.py."""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from rainbow_keras.config import Config
from rainbow_keras.learning import losses
from rainbow_keras.learning.layers import Tensor, expected_value, quantile_mean

# Columns of the table that carries a batch's scalars. One column per action follows them.
ACTION, REWARD, DISCOUNT, WEIGHT, FORBIDDEN = range(5)

Network = Callable[[list[Tensor]], Tensor]


class Targets(NamedTuple):
    q_values: Tensor
    distributions: Tensor = None  # C51's probabilities, or the quantiles


class Objective:
    """A network's outputs are Q-values, or per action C51's logits or the quantiles."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def q_values(self, outputs: Tensor) -> Tensor:
        config = self._config
        if config.enable_c51:
            return expected_value(outputs, config.v_min, config.v_max)
        return quantile_mean(outputs) if config.enable_quantiles else outputs

    def targets(
        self,
        online: Network,
        target: Network,
        states: list[Tensor],
        next_states: list[Tensor],
        table: Tensor,
    ) -> Targets:
        config = self._config
        rewards, discounts = table[:, REWARD], table[:, DISCOUNT]
        forbidden = table[:, FORBIDDEN:] > 0
        outputs = target(next_states)
        next_q = judge = self.q_values(outputs)
        if config.enable_double_dqn:
            judge = self.q_values(online(next_states))
        if config.enable_munchausen:
            temperature = config.munchausen_temperature
            choice, entropy_bonus = losses.soft_policy(judge, forbidden, temperature)
            rewards += discounts * entropy_bonus + losses.munchausen_bonus(
                self.q_values(target(states)), actions(table), config.munchausen_alpha, temperature
            )
        else:
            choice = losses.best_actions(judge, forbidden)

        q_values = losses.q_targets(rewards, discounts, next_q, choice)
        if config.enable_c51:
            chances = losses.select(ops.softmax(outputs), choice)
            atoms = ops.linspace(config.v_min, config.v_max, config.nb_atoms)
            return Targets(q_values, losses.categorical_targets(rewards, discounts, chances, atoms))
        if config.enable_quantiles:
            return Targets(q_values, losses.quantile_targets(rewards, discounts, outputs, choice))
        return Targets(q_values)

    def errors_and_losses(
        self, outputs: Tensor, targets: Targets, table: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Per sample and unweighted. The errors become priorities."""
        config = self._config
        taken = losses.select(outputs, actions(table))
        if config.enable_c51:
            divergences = losses.kl_divergence(targets.distributions, taken)
            return divergences, divergences
        if config.enable_quantiles:
            pinball = losses.quantile_huber(targets.distributions, taken, config.delta_clip)
            return pinball, pinball
        errors = targets.q_values - taken
        return errors, losses.huber(errors, config.delta_clip)

    def share_clipped(self, targets: Targets) -> Tensor:
        """Of C51's targets, those whose mean lies outside the support."""
        config = self._config
        outside = (targets.q_values < config.v_min) | (targets.q_values > config.v_max)
        return ops.mean(ops.cast(outside, "float32")) if config.enable_c51 else 0.0


def actions(table: Tensor) -> Tensor:
    return ops.cast(table[:, ACTION], "int32")
