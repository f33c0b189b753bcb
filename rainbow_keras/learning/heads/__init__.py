"""The heads: what a network's outputs mean, and how they are learned."""

from rainbow_keras.config import Config
from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.learning.heads.quantiles import QuantileHead
from rainbow_keras.learning.heads.scalar import Head


def make_head(config: Config) -> Head:
    if config.enable_c51:
        return C51Head(config)
    return QuantileHead(config) if config.enable_quantiles else Head(config)
