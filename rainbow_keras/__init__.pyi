"""The public names. `__init__.py` reads this list, and loads each on first use."""

from .acting.policies import BoltzmannGumbelQPolicy as BoltzmannGumbelQPolicy
from .acting.policies import BoltzmannQPolicy as BoltzmannQPolicy
from .acting.policies import EpsGreedyQPolicy as EpsGreedyQPolicy
from .acting.policies import EzGreedyQPolicy as EzGreedyQPolicy
from .acting.policies import GreedyQPolicy as GreedyQPolicy
from .acting.policies import LinearAnnealedPolicy as LinearAnnealedPolicy
from .acting.policies import MaxBoltzmannQPolicy as MaxBoltzmannQPolicy
from .acting.policies import Policy as Policy
from .acting.policies import SoftmaxPolicy as SoftmaxPolicy
from .acting.policies import UCBQPolicy as UCBQPolicy
from .agent import RainbowAgent as RainbowAgent
from .datasets.dataset import Dataset as Dataset
from .diagnosis import LearningWarning as LearningWarning
from .envs.atari import AtariEnvs as AtariEnvs
from .envs.game_wrapper import GameWrapper as GameWrapper
from .envs.game_wrapper import process_frame as process_frame
from .envs.make import make_env as make_env
from .envs.pendulum import PendulumProcessorForDQN as PendulumProcessorForDQN
from .envs.processors import DiscreteActionProcessor as DiscreteActionProcessor
from .envs.processors import MultiInputProcessor as MultiInputProcessor
from .envs.processors import WhiteningNormalizerProcessor as WhiteningNormalizerProcessor
from .keras_rl import DQNAgent as DQNAgent
from .learning.keras_names import NoisyDense as NoisyDense
from .memory import PERGreedyMemory as PERGreedyMemory
from .memory import PERProportionalMemory as PERProportionalMemory
from .memory import PERRankBaseMemory as PERRankBaseMemory
from .memory import ReplayMemory as ReplayMemory
from .memory import Sampler as Sampler
from .memory import TDErrorMemory as TDErrorMemory

__version__: str
