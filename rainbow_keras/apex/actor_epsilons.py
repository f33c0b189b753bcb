"""Ape-X's ladder: each actor explores with an epsilon of its own."""

import math

_HIGHEST, _STEEPNESS = 0.4, 7  # the paper's


def epsilon_of(rung: int, nb_actors: int, scheduled: float, is_warming_up: bool) -> float:
    """One actor is no ladder, and follows the schedule. So do all until there is a policy."""
    if nb_actors == 1:
        return scheduled
    own = _HIGHEST ** (1 + _STEEPNESS * rung / (nb_actors - 1))
    return max(own, scheduled) if is_warming_up else own


def is_reported(rung: int, nb_actors: int) -> bool:
    """Only the greediest third's scores say what the agent can do."""
    return rung >= nb_actors - math.ceil(nb_actors / 3)
