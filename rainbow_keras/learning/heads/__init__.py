"""The heads: a network's last layers, what their outputs mean, and how they are learned.

In all of them, B is the batch, A the actions and Z the atoms or quantiles.
"""

from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.learning.heads.iqn import ImplicitQuantileHead
from rainbow_keras.learning.heads.quantiles import QuantileHead
from rainbow_keras.learning.heads.return_scale import Targets
from rainbow_keras.learning.heads.scalar import Head
from rainbow_keras.settings.groups import HeadSettings

__all__ = ["Head", "Targets", "make_head"]


_BY_SWITCH: dict[str, type[Head]] = {
    "enable_c51": C51Head,
    "enable_quantiles": QuantileHead,
    "enable_iqn": ImplicitQuantileHead,
}


def make_head(settings: HeadSettings) -> Head:
    chosen = (kind for switch, kind in _BY_SWITCH.items() if getattr(settings, switch))
    return next(chosen, Head)(settings)
