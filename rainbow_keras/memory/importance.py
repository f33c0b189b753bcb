"""Importance weights (Schaul et al., 2016), which undo the bias of replaying by priority."""

import numba
import numpy as np


@numba.njit(cache=True)
def importance_weights(chances: np.ndarray, beta: float, nb_batches: int) -> np.ndarray:
    """(N P)^-beta, divided by its batch's largest, in the order that `deal` gives the slots."""
    weights = np.empty((nb_batches, len(chances) // nb_batches), np.float32)
    for batch in range(nb_batches):
        own = chances[batch::nb_batches]
        least = own.min()
        for i in range(len(own)):
            weights[batch, i] = (least / own[i]) ** beta
    return weights.ravel()
