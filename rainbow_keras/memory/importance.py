"""Importance weights (Schaul et al., 2016), which undo the bias of replaying by priority."""

import numba
import numpy as np


@numba.njit(cache=True)
def importance_weights(probabilities: np.ndarray, beta: float, nb_batches: int) -> np.ndarray:
    """(N * P(i))^-beta for each drawn transition i, divided by the largest in its batch.

    The draws are shared among the batches as in `split_into_batches`, and come back in its order.
    """
    batch_size = len(probabilities) // nb_batches
    weights = np.empty((nb_batches, batch_size), np.float32)
    for batch in range(nb_batches):
        in_batch = probabilities[batch::nb_batches]
        # The least probable draw has the largest weight. N cancels when we divide by that weight.
        smallest = in_batch.min()
        for i in range(len(in_batch)):
            weights[batch, i] = (smallest / in_batch[i]) ** beta
    return weights.ravel()
