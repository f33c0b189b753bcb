"""The Q-function and the learner that the settings describe."""

from typing import Any

from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.q_function import KerasQFunction
from rainbow_keras.learning.recurrent.learner import SequenceLearner
from rainbow_keras.learning.recurrent.q_function import RecurrentQFunction
from rainbow_keras.networks.inputs import BatchHook
from rainbow_keras.observations import Codec
from rainbow_keras.settings import Config


def make_q_function(config: Config, codec: Codec, hook: BatchHook, **own: Any) -> KerasQFunction:
    """`own` may hold the user's model or torso."""
    kind = RecurrentQFunction if config.enable_recurrence else KerasQFunction
    return kind(config, codec, hook, **own)


def make_learner(online: KerasQFunction, config: Config) -> Learner:
    if isinstance(online, RecurrentQFunction):
        return SequenceLearner(online, config)
    return Learner(online, config)
