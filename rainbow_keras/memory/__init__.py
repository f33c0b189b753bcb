"""Replay memories. This package needs NumPy and Numba, and never loads TensorFlow."""

from rainbow_keras.memory.greedy import PERGreedyMemory
from rainbow_keras.memory.proportional import PERProportionalMemory
from rainbow_keras.memory.rank import PERRankBaseMemory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Sampler
from rainbow_keras.memory.td_error import TDErrorMemory

__all__ = [
    "PERGreedyMemory",
    "PERProportionalMemory",
    "PERRankBaseMemory",
    "ReplayMemory",
    "Sampler",
    "TDErrorMemory",
]
