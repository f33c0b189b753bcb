"""When do the logs show an action often enough to judge it?"""

import numpy as np
from numpy.typing import ArrayLike

_FEWEST_EXAMPLES = 100
_LOWEST_CHANCE = 0.01  # a classifier may give this much to an action that never occurs
_HIGHEST_CHANCE = 0.15


def least_chance(nb_steps: ArrayLike) -> np.ndarray:
    """The chance that an action must have in a state, as a share of the likeliest one's there.

    An action with this chance in `nb_steps` states would occur `_FEWEST_EXAMPLES` times. So a
    larger log can vouch for rarer actions.
    """
    return np.clip(_FEWEST_EXAMPLES / np.maximum(nb_steps, 1), _LOWEST_CHANCE, _HIGHEST_CHANCE)
