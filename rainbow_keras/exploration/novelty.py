"""How new an action is in a state, by random network distillation (Burda et al., 2019).

One network keeps its random weights, and another learns to give the same outputs. It succeeds only
where it has had examples, so its error shows what is new.
"""

import dataclasses

import keras
import numpy as np
from keras import ops

from rainbow_keras.backend import Tensor
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.loss import LossInput, LossOutput, without_targets
from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.memory.replay import Batch
from rainbow_keras.networks import assign
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings import Config

_NB_OUTPUTS = 8  # for each action
# What was never seen must stand far above what was only seen seldom, even from many steps away.
MOST_BONUS = 100.0


class Novelty:
    """The two networks.

    Attributes:
        learner: trains the predictor.
        fixed: the random network.
        usual_error: the predictor's, on the latest batch.
    """

    def __init__(self, config: Config, codec: Codec) -> None:
        # A head of quantiles is simply one with several outputs for each action.
        config = dataclasses.replace(
            config, enable_quantiles=True, nb_quantiles=_NB_OUTPUTS, enable_dueling_network=False
        )
        other_seed = draw_seed(generator(config.seed, "random network"))
        self.fixed = QNetwork(dataclasses.replace(config, seed=other_seed), codec)
        self.learner = Learner(QNetwork(config, codec), config, self._loss)
        self.learner.compile(None, ())
        self.usual_error = keras.Variable(np.float32(1), trainable=False)

    def update(self, batch: Batch, nb_batches: int) -> None:
        errors = self.learner.update(batch, nb_batches).errors
        assign(self.usual_error, errors.mean())

    def bonuses(self, states: Tensor) -> Tensor:
        """[N, A], while tracing. It is about 1 for a usual step, whatever the task."""
        errors = _errors(self.learner.online.outputs(states), self.fixed.outputs(states))
        return ops.stop_gradient(ops.minimum(ops.square(errors / self.usual_error), MOST_BONUS))

    def _loss(self, inputs: LossInput) -> LossOutput:
        batch = inputs.batch
        predicted = inputs.online.run(batch.state, training=True)
        all_errors = _errors(predicted, ops.stop_gradient(self.fixed.outputs(batch.state)))
        taken = inputs.online.head.action_values.one_hot(batch.action)
        errors = ops.sum(taken * all_errors, axis=1) / ops.sum(taken, axis=1)
        return without_targets(inputs, errors, errors, all_errors)


def _errors(predicted: Tensor, fixed: Tensor) -> Tensor:
    """The root mean square over each action's outputs."""
    return ops.sqrt(ops.mean(ops.square(predicted - fixed), axis=-1) + 1e-12)
