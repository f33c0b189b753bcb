"""Propensities: the chance that the logs' policy gave to each action in each state."""

import numpy as np
from keras import ops

from rainbow_keras.offline.evaluation.small_network import SmallNetwork, cross_entropy
from rainbow_keras.offline.evaluation.steps import Steps

_STEPS_PER_FIT = 400  # so that a small log is not learned by heart
_FEWEST_FITS = 8


def fit(steps: Steps, nb_actions: int, rng: np.random.Generator) -> np.ndarray:
    """[rows, nb_actions], from a classifier."""
    network = SmallNetwork(steps.features.shape[1], nb_actions, cross_entropy, rng)
    rows = np.flatnonzero(steps.is_step)
    nb_fits = max(_FEWEST_FITS, len(rows) // _STEPS_PER_FIT)
    for index in range(nb_fits):
        batches = network.draw(rows)
        actions = steps.actions[batches]
        network.fit(steps.features[batches], actions, np.zeros(batches.shape), index / nb_fits)
    return np.asarray(ops.softmax(network.predict(steps.features)))
