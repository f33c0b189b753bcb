"""Behaviour cloning: a network that predicts which action the logs take in a state."""

import dataclasses
import math

import numpy as np

from rainbow_keras import schedules
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.loss import LossInput, LossOutput, without_targets
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.seeding import generator
from rainbow_keras.settings.values import PLAIN_HEAD
from rainbow_keras.training.trainer import Trainer

_LEARNING_RATE = schedules.Cosine(3e-3, 0.0)
_NB_EPOCHS = 25
_FEWEST_UPDATES = 400
_MOST_UPDATES = 6_000
_NB_CHECKS = 20  # on the validation set
_VALIDATION_SHARE = 0.1
_FEWEST_TO_SPLIT = 200  # slots; a smaller memory has none to spare
_MOST_VALIDATION_SLOTS = 2_500


class BehaviourModel:
    """Its `network` gives logits, whose softmax is each action's chance in the logs.

    Its `action_shares` say in what share of the logged steps each action is taken.
    """

    def __init__(self, trainer: Trainer) -> None:
        config = dataclasses.replace(trainer.config, **PLAIN_HEAD)
        self.network = trainer.learner.online.rebuilt(config)
        self.network.accept(trainer.actor.codec)
        self.action_shares = np.ones(config.nb_actions)
        self._config = config
        self._learner = Learner(self.network, config, cross_entropy)
        self._learner.compile(None, ())

    def fit(self, memory: ReplayMemory) -> None:
        """Keeps the weights that validate best, so as not to learn the logs' noise by heart."""
        rng = generator(self._config.seed, "behaviour")
        training, validation = _split(len(memory), rng)
        batch_size = self._config.batch_size
        nb_updates = _NB_EPOCHS * len(training) // batch_size
        nb_updates = min(max(nb_updates, _FEWEST_UPDATES), _MOST_UPDATES)
        budget = schedules.Budget(0, _NB_CHECKS)

        best_loss = math.inf
        best_weights = self.network.model.get_weights()
        for check in range(_NB_CHECKS):
            self._learner.set_scheduled_rate(_LEARNING_RATE(check, budget))
            for update in range(nb_updates // _NB_CHECKS):
                batch = memory.batch_at(rng.choice(training, batch_size))
                if check == 0 and update < _NB_CHECKS:
                    self.network.adapt_to(batch)
                self._learner.update(batch)
            loss = memory.errors_at(validation, self._learner.errors, batch_size).mean()
            if loss < best_loss:
                best_loss = loss
                best_weights = self.network.model.get_weights()
        self.network.model.set_weights(best_weights)

        steps = memory.batch_at(validation).transitions
        actions = steps.action if steps.loss_mask is None else steps.action[steps.loss_mask]
        self.action_shares = np.mean(list(map(self._config.actions.one_hot, actions)), axis=0)


def cross_entropy(inputs: LossInput) -> LossOutput:
    """Minus the log of the chance that the network gives to the logged action."""
    batch = inputs.batch
    action_values = inputs.online.head.action_values
    logits = inputs.online.run(batch.state, training=True)
    losses = -action_values.log_probability(action_values.log_policy(logits), batch.action)
    return without_targets(inputs, losses, losses, logits)


def _split(nb_slots: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The slots to train on, and those to validate on."""
    slots = rng.permutation(nb_slots)
    if nb_slots < _FEWEST_TO_SPLIT:
        return slots, slots
    nb_validation = min(round(_VALIDATION_SHARE * nb_slots), _MOST_VALIDATION_SLOTS)
    return slots[nb_validation:], slots[:nb_validation]
