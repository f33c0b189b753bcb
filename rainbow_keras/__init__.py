"""Rainbow DQN for Keras 3, with the keras-rl interface."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Hides TensorFlow's start-up notes, unless the user chose a level or has imported it already.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# On some CPUs TensorFlow turns oneDNN on by itself, which prints notices at any level.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.compat import DQNAgent
    from rainbow_keras.envs.atari import AtariEnvs
    from rainbow_keras.envs.game_wrapper import GameWrapper, process_frame
    from rainbow_keras.envs.make import make_env
    from rainbow_keras.envs.pendulum import PendulumProcessorForDQN
    from rainbow_keras.envs.processors import (
        DiscreteActionProcessor,
        MultiInputProcessor,
        WhiteningNormalizerProcessor,
    )
    from rainbow_keras.memory import (
        PERGreedyMemory,
        PERProportionalMemory,
        PERRankBaseMemory,
        ReplayMemory,
        Sampler,
        TDErrorMemory,
    )
    from rainbow_keras.networks.noisy import NoisyDense
    from rainbow_keras.policies import (
        BoltzmannGumbelQPolicy,
        BoltzmannQPolicy,
        EpsGreedyQPolicy,
        EzGreedyQPolicy,
        GreedyQPolicy,
        LinearAnnealedPolicy,
        MaxBoltzmannQPolicy,
        Policy,
        SoftmaxPolicy,
    )

__all__ = [
    "AtariEnvs",
    "BoltzmannGumbelQPolicy",
    "BoltzmannQPolicy",
    "DQNAgent",
    "DiscreteActionProcessor",
    "EpsGreedyQPolicy",
    "EzGreedyQPolicy",
    "GameWrapper",
    "GreedyQPolicy",
    "LinearAnnealedPolicy",
    "MaxBoltzmannQPolicy",
    "MultiInputProcessor",
    "NoisyDense",
    "PERGreedyMemory",
    "PERProportionalMemory",
    "PERRankBaseMemory",
    "PendulumProcessorForDQN",
    "Policy",
    "RainbowAgent",
    "ReplayMemory",
    "Sampler",
    "SoftmaxPolicy",
    "TDErrorMemory",
    "WhiteningNormalizerProcessor",
    "make_env",
    "process_frame",
]

# Names load on first use, so that the memories and the command line start without TensorFlow.
_HOMES = {
    "agent": ["RainbowAgent"],
    "compat": ["DQNAgent"],
    "envs.atari": ["AtariEnvs"],
    "envs.game_wrapper": ["GameWrapper", "process_frame"],
    "envs.make": ["make_env"],
    "envs.pendulum": ["PendulumProcessorForDQN"],
    "envs.processors": [name for name in __all__ if name.endswith("Processor")],
    "formats.export": ["NoisyDense"],  # by way of the module that registers all our Keras names
    "memory": [name for name in __all__ if name.endswith(("Memory", "Sampler"))],
    "policies": [name for name in __all__ if name.endswith("Policy")],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
