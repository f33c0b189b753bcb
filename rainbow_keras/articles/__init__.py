"""The articles' classes, with their names and arguments, over this package's own parts."""

from rainbow_keras.articles.breakout import Agent, GameWrapper, build_q_network
from rainbow_keras.articles.cartpole_per import PrioritizedReplayMemory
from rainbow_keras.articles.noisy_dense import NoisyDense
from rainbow_keras.articles.rainbow_memories import (
    PERGreedyMemory,
    PERProportionalMemory,
    PERRankBaseMemory,
    ReplayMemory,
)
from rainbow_keras.articles.replay_buffer import ReplayBuffer
from rainbow_keras.articles.sum_tree import SumTree
from rainbow_keras.articles.td_error import TDerrorMemory
from rainbow_keras.memory.rank import rank_sum, rank_sum_inverse

__all__ = [
    "Agent",
    "GameWrapper",
    "NoisyDense",
    "PERGreedyMemory",
    "PERProportionalMemory",
    "PERRankBaseMemory",
    "PrioritizedReplayMemory",
    "ReplayBuffer",
    "ReplayMemory",
    "SumTree",
    "TDerrorMemory",
    "build_q_network",
    "rank_sum",
    "rank_sum_inverse",
]
