"""The heads: a network's last layers, what their outputs mean, and how they are learned.

In all of them, B is the batch, A the actions and Z the atoms or quantiles.
"""

from rainbow_keras.learning.heads.branching_c51 import BranchingC51Head
from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.learning.heads.iqn import ImplicitQuantileHead
from rainbow_keras.learning.heads.quantiles import QuantileHead
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.settings.groups import HeadSettings

__all__ = ["Head", "make_head"]


def make_head(settings: HeadSettings) -> Head:
    if settings.enable_c51:
        has_branches = len(settings.actions.slices) > 1
        return BranchingC51Head(settings) if has_branches else C51Head(settings)
    if settings.enable_quantiles:
        return QuantileHead(settings)
    if settings.enable_iqn:
        return ImplicitQuantileHead(settings)
    return Head(settings)
