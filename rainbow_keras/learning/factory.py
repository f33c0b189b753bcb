"""The Q-network that the settings describe."""

import keras

from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.learning.recurrent.q_network import RecurrentQNetwork
from rainbow_keras.networks.inputs import BatchHook
from rainbow_keras.observations import Codec
from rainbow_keras.settings import Config


def make_q_network(
    config: Config,
    codec: Codec,
    hook: BatchHook,
    model: keras.Model | None = None,
    torso: keras.Model | None = None,
) -> QNetwork:
    kind = RecurrentQNetwork if config.enable_recurrence else QNetwork
    return kind(config, codec, hook, model, torso)
