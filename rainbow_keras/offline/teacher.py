"""The policy that an agent takes from logs: Q-values where they can be trusted, and else cloning.

Q-learning goes by the highest Q-value. In an env, a value that is too high gets tried, and so
corrected. From logs it never does, and it spreads through the targets.
"""

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.heads.action_values import ActionValues
from rainbow_keras.learning.loss import LossInput, LossOutput, weighted_mean
from rainbow_keras.learning.targets import masked
from rainbow_keras.networks import assign
from rainbow_keras.offline.behaviour import BehaviourModel
from rainbow_keras.offline.evidence import least_chance
from rainbow_keras.offline.margin import (
    hinge_loss,
    imitation_loss,
    margin_of,
    size_of_values,
    with_margins,
)
from rainbow_keras.training.trainer import Trainer

_WIDENING = 3  # how much wider the margins are without trust
_LEAST_UNIT = 0.01  # times the size of the values
_MOST_SHORTFALL = 4.0  # of a log-chance below the least; beyond it, the margin grows no more


class Teacher:
    """It ranks the actions by the agent's Q-values and by a model of the logs.

    Attributes:
        behaviour: that model.
        critic: a copy of the agent's network, from when its Q-values were last `freeze`d.
        strength: the weight of the margin loss. It fades once the agent can try things itself.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.behaviour = BehaviourModel(trainer)
        self.critic = trainer.learner.online.clone()
        self.critic.accept(trainer.actor.codec)
        self._least_log_chances = _variable(np.zeros(trainer.config.nb_actions))
        self.strength = _variable(1.0)
        self._trainer = trainer
        self._trust = _variable(0.0)
        self._unit = _variable(0.0)
        self._fitted_to: tuple[int, int] | None = None

    def fit_behaviour(self) -> None:
        """Fits the model of the logs, unless the memory is as it was the last time."""
        trainer = self._trainer
        contents = (trainer.logs.nb_steps, trainer.memory.nb_added)
        if contents != self._fitted_to:
            self.behaviour.fit(trainer.memory)
            self._fitted_to = contents
        counts = trainer.logs.nb_steps * self.behaviour.action_shares
        assign(self._least_log_chances, np.log(least_chance(counts)))

    def least_log_chance(self, log_chances: Tensor) -> Tensor:
        """For each row, the log-chance below which an action is unsupported.

        It depends on the row's likeliest action. If the logs seldom take that one, then they have
        few states of this kind, and can say little of any other action there.
        """
        of_likeliest = masked(self._least_log_chances.value, log_chances < 0)
        return self.critic.head.action_values.best_of_own_branch(of_likeliest)

    def freeze(self) -> None:
        """From now on it goes by the present Q-values, whatever the agent learns later."""
        self.critic.model.set_weights(self._trainer.learner.online.model.get_weights())
        assign(self.strength, 1.0)

    def set_trust(self, trust: float, unit: float) -> None:
        """See `scores` for both."""
        assign(self._trust, trust)
        assign(self._unit, unit)

    def loss_for_values(self, inputs: LossInput) -> LossOutput:
        """Q-learning among the supported actions, as in discrete BCQ (Fujimoto et al., 2019)."""
        output = self._td_loss_on_support(inputs)
        # With these margins, an agent that is stopped early still avoids the other actions.
        log_chances = self._log_chances(inputs, inputs.batch.state, inputs.batch.illegal_actions)
        unit = _LEAST_UNIT * size_of_values(inputs, output.targets.q_values)
        margins = unit * _shortfalls(log_chances, self.least_log_chance(log_chances))
        return with_margins(inputs, output, margins)

    def loss_for_policy(self, inputs: LossInput) -> LossOutput:
        """The teacher's action keeps the critic's value, and the others go below it."""
        critic = inputs.on_batch(self.critic.without_noise())
        output = self._td_loss_on_support(inputs._replace(target=critic))
        advice = ops.stop_gradient(critic.run(inputs.batch.state))
        margins = self._margins(inputs, output, critic.head.q_values(advice))
        head = inputs.online.head
        chosen = head.action_values.best(-margins)

        def at_its_margin(action: Tensor) -> Tensor:
            margin = margin_of(head, action, margins)
            return imitation_loss(head, output.outputs, action, critic.head, advice, chosen, margin)

        losses = at_its_margin(chosen) + at_its_margin(inputs.batch.action)
        # A clone must follow the logs closely, even where the margins are small beside the values.
        losses += (1 - self._trust) ** 2 * hinge_loss(inputs, output.q_values, margins)
        return with_margins(inputs, output._replace(loss=weighted_mean(inputs, losses)), margins)

    def loss_in_env(self, inputs: LossInput) -> LossOutput:
        """The agent's own loss, and margins for as long as the teacher has `strength`."""
        output = self._trainer.learner.loss(inputs)
        advice = inputs.on_batch(self.critic.without_noise()).q_values(inputs.batch.state)
        return with_margins(inputs, output, self._margins(inputs, output, advice), self.strength)

    def _td_loss_on_support(self, inputs: LossInput) -> LossOutput:
        batch = inputs.batch
        log_chances = self._log_chances(inputs, batch.next_state, batch.next_illegal_actions)
        unsupported = log_chances < self.least_log_chance(log_chances)
        batch = batch._replace(next_illegal_actions=unsupported)
        return self._trainer.learner.loss(inputs._replace(batch=batch))

    def _margins(self, inputs: LossInput, output: LossOutput, advice: Tensor) -> Tensor:
        """`advice` is the critic's Q-values."""
        action_values = inputs.online.head.action_values
        log_chances = self._log_chances(inputs, inputs.batch.state, inputs.batch.illegal_actions)
        least_unit = _LEAST_UNIT * size_of_values(inputs, output.targets.q_values)
        unit = ops.maximum(self._unit, least_unit)
        least = self.least_log_chance(log_chances)
        ranking = scores(action_values, advice, log_chances, least, self._trust, unit)
        gaps = ops.stop_gradient(action_values.best_of_own_branch(ranking) - ranking)
        # Wide margins are learned more exactly. Trusted Q-values keep their true gaps.
        return gaps * (1 + _WIDENING * (1 - self._trust))

    def _log_chances(self, inputs: LossInput, states: Tensor, illegal: Tensor | None) -> Tensor:
        network = inputs.on_batch(self.behaviour.network.without_noise())
        logits = ops.stop_gradient(network.run(states))
        return relative(network.head.action_values, masked(logits, illegal))


def scores(
    action_values: ActionValues,
    q_values: Tensor,
    log_chances: Tensor,
    least_log_chance: Tensor,
    trust: Tensor,
    unit: Tensor,
) -> Tensor:
    """[N, A], in the units of the Q-values. The teacher takes the action with the highest.

    Args:
        action_values: the head's.
        q_values: [N, A].
        log_chances: [N, A]: the log of each action's chance, as a share of the likeliest one's.
        least_log_chance: below it, an action is unsupported, and never has the highest score.
        trust: with 1, the Q-values alone rank the supported actions. With 0, the chances do.
        unit: the gap in Q that counts as much as a gap of 1 in log-chance, at a trust of a half.
    """
    shortfalls = _shortfalls(log_chances, least_log_chance)
    log_chances = ops.maximum(log_chances, least_log_chance)
    best_supported = action_values.best_of_own_branch(masked(q_values, shortfalls > 0))
    advantages = ops.minimum(q_values - best_supported, 0.0)
    ranking = trust * advantages + (1 - trust) * unit * log_chances
    top = action_values.best_of_own_branch(masked(ranking, shortfalls > 0))
    return ops.where(shortfalls > 0, top - unit * shortfalls, ranking)


def relative(action_values: ActionValues, logits: Tensor) -> Tensor:
    """From logits to the log of each action's chance, as a share of the likeliest one's."""
    return logits - action_values.best_of_own_branch(logits)


def _shortfalls(log_chances: Tensor, least_log_chance: Tensor) -> Tensor:
    """How far each action is from being supported."""
    return ops.clip(least_log_chance - log_chances, 0.0, _MOST_SHORTFALL)


def _variable(value: float | np.ndarray) -> keras.Variable:
    return keras.Variable(np.asarray(value, np.float32), trainable=False)
