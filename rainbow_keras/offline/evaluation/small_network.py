"""A small network for flat vectors, which is quick to fit many times over."""

from collections.abc import Callable

import keras
import numpy as np
from keras import layers, ops

from rainbow_keras.backend import Tensor
from rainbow_keras.backend.compiled import Compiled, GradientTape, descend, in_turn
from rainbow_keras.networks import assign
from rainbow_keras.networks.dueling import dueling
from rainbow_keras.seeding import draw_seed

_UNITS = 64
_BATCH_SIZE = 128
_UPDATES_PER_FIT = 50
_FIRST_RATE = 3e-3

# From the outputs, the one-hot actions and the targets, to a loss for each row.
RowLoss = Callable[[Tensor, Tensor, Tensor], Tensor]


def squared_error(q_values: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
    return ops.square(ops.sum(q_values * actions, axis=1) - targets)


def cross_entropy(logits: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
    return -ops.sum(ops.log_softmax(logits) * actions, axis=1)


class SmallNetwork:
    """It has an output for each action."""

    def __init__(
        self, nb_inputs: int, nb_actions: int, loss: RowLoss, rng: np.random.Generator
    ) -> None:
        def dense(units: int, activation: str | None = None) -> keras.Layer:
            initializer = keras.initializers.GlorotUniform(draw_seed(rng))
            return layers.Dense(units, activation, kernel_initializer=initializer, dtype="float32")

        hidden = [dense(_UNITS, "relu"), dense(_UNITS, "relu")]
        self._model = keras.Sequential([keras.Input((nb_inputs,)), *hidden, dense(1 + nb_actions)])
        self._optimizer = keras.optimizers.Adam(_FIRST_RATE)
        self._optimizer.build(self._model.trainable_variables)
        self._nb_actions = nb_actions
        self._loss = loss
        self._rng = rng
        self._updates = Compiled(self._traced_updates, jit_compile=True)
        self.predict = Compiled(self._outputs, jit_compile=True)

    def draw(self, rows: np.ndarray) -> np.ndarray:
        """Enough of these rows for one `fit`, as a batch for each update."""
        return self._rng.choice(rows, (_UPDATES_PER_FIT, _BATCH_SIZE))

    def fit(
        self, inputs: np.ndarray, actions: np.ndarray, targets: np.ndarray, progress: float
    ) -> None:
        """An update for each batch. The learning rate falls to 0 as `progress` goes to 1."""
        assign(self._optimizer.learning_rate, _FIRST_RATE * (1 - progress))
        self._updates(inputs, actions, targets.astype(np.float32))

    def _outputs(self, inputs: Tensor) -> Tensor:
        return dueling(self._model(inputs))

    def _traced_updates(self, inputs: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
        def update(index: Tensor) -> Tensor:
            taken = ops.one_hot(actions[index], self._nb_actions)
            with GradientTape() as tape:
                loss = ops.mean(self._loss(self._outputs(inputs[index]), taken, targets[index]))
            descend(tape, loss, self._model.trainable_variables, self._optimizer)
            return loss

        return in_turn(update, _UPDATES_PER_FIT)
