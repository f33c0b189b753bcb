"""The explorer: a second Q-network, whose reward is novelty alone.

It plays some of the episodes, and the agent learns from those as from its own. So the agent's
Q-values hold nothing but the user's reward, and the size of that reward does not matter here.
"""

import dataclasses

import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled
from rainbow_keras.exploration.novelty import MOST_BONUS, Novelty
from rainbow_keras.learning.heads.scalar import huber
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.loss import LossInput, LossOutput, without_targets
from rainbow_keras.learning.optimizer import restore_optimizer
from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.learning.targets import masked
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks import assign
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings import Config
from rainbow_keras.settings.values import PLAIN_HEAD
from rainbow_keras.type_aliases import Settings, State

_OWN_SETTINGS: Settings = PLAIN_HEAD | {
    "target_model_update": 0.1,  # novelty changes quickly, and must travel far
    "learning_rate": 1e-3,
    "scale_observations": True,
    "random_shift": 0,
}
_DISCOUNT = 0.98
# At this progress of the run, this share. The agent needs the second half to refine its own play.
_SHARE_OF_EPISODES = ([0.3, 0.5], [0.5, 0.0])


class Explorer:
    """Its value of an action is the highest novelty that it leads to, discounted by the distance.

    A sum would trap it where noise in the observation keeps a little novelty alive at every step.
    """

    def __init__(self, config: Config, codec: Codec) -> None:
        self._rng = generator(config.seed, "explorer")
        config = dataclasses.replace(config, **_OWN_SETTINGS, seed=draw_seed(self._rng))
        self._novelty = Novelty(config, codec)
        self._learner = Learner(QNetwork(config, codec), config, self._loss)
        self._learner.compile(None, ())
        self._learners = {"values": self._learner, "novelty": self._novelty.learner}
        self._networks = [self._learner.online, self._novelty.learner.online, self._novelty.fixed]
        self._compiled_values = Compiled(self._traced_values, self._learner.online.jit_compile)
        self._share = 0.0  # of the episodes, until the first update

    def accept(self, codec: Codec) -> None:
        for network in self._networks:
            network.accept(codec)

    def takes_episode(self) -> bool:
        return self._rng.random() < self._share

    def values(self, window: np.ndarray) -> np.ndarray:
        return self._compiled_values(*self._learner.online.feeder.arrays(window[None]))[0]

    def update(self, batch: Batch, nb_batches: int, adapts: bool, progress: float) -> None:
        """Learns from the agent's own batches.

        Args:
            batch: one or more batches.
            nb_batches: how many.
            adapts: whether to measure the scale of the observations too.
            progress: the share of the run that is over.
        """
        self._share = float(np.interp(progress, *_SHARE_OF_EPISODES))
        if not self._share:
            return
        if adapts:
            for network in self._networks:
                network.adapt_to(batch)
        self._novelty.update(batch, nb_batches)
        self._learner.update(batch, nb_batches)

    def get_state(self) -> State:
        return {name: learner.get_state() for name, learner in self._learners.items()} | {
            "fixed": self._novelty.fixed.model.get_weights(),
            "usual_error": float(self._novelty.usual_error),
            "share": self._share,
            "rng": self._rng.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        for name, learner in self._learners.items():
            learner.set_state(state[name])
            kind = type(learner.optimizer).__name__
            restore_optimizer(learner.optimizer, kind, state[name]["optimizer"])
        self._novelty.fixed.model.set_weights(state["fixed"])
        assign(self._novelty.usual_error, state["usual_error"])
        self._share = state["share"]
        self._rng.bit_generator.state = state["rng"]

    def _traced_values(self, *states: Tensor) -> Tensor:
        ahead = MOST_BONUS * self._learner.online.outputs(states)
        return ops.maximum(self._novelty.bonuses(states), ahead)

    def _loss(self, inputs: LossInput) -> LossOutput:
        """Q-learning of the novelty that lies beyond an action."""
        batch = inputs.batch
        action_values = inputs.online.head.action_values
        bonuses = self._novelty.bonuses(batch.next_state) / MOST_BONUS  # so outputs stay near 1
        next_values = ops.maximum(bonuses, inputs.target.run(batch.next_state))
        best = action_values.best(masked(next_values, batch.next_illegal_actions))
        discounts = ops.where(batch.discount == 0, 0.0, _DISCOUNT)
        targets = discounts * action_values.select(next_values, best)

        outputs = inputs.online.run(batch.state, training=True)
        errors = ops.stop_gradient(targets) - action_values.select(outputs, batch.action)
        return without_targets(inputs, huber(errors, 1.0), errors, outputs)
