"""In Ape-X, each actor explores with an epsilon of its own. The first explores the most."""

import math

# The paper's epsilon and alpha
_HIGHEST = 0.4
_EXPONENT = 7


def epsilon_of(index: int, nb_actors: int, scheduled: float, is_warming_up: bool) -> float:
    """A single actor follows the agent's schedule. In the warm-up, none goes below it."""
    if nb_actors == 1:
        return scheduled
    own = _HIGHEST ** (1 + _EXPONENT * index / (nb_actors - 1))
    return max(own, scheduled) if is_warming_up else own


def is_reported(index: int, nb_actors: int) -> bool:
    """Only the greediest third's scores say what the agent can do."""
    return index >= nb_actors - math.ceil(nb_actors / 3)
