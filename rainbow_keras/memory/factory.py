"""The memory that the agent's settings ask for."""

from typing import Any

from rainbow_keras.memory.adapter import METHODS, MemoryAdapter
from rainbow_keras.memory.greedy import PERGreedyMemory
from rainbow_keras.memory.proportional import PERProportionalMemory
from rainbow_keras.memory.rank import PERRankBaseMemory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.td_error import TDErrorMemory
from rainbow_keras.settings.groups import MemorySettings


def make_memory(settings: MemorySettings) -> ReplayMemory:
    capacity, new = settings.memory_max_size, settings.per_new_priority
    beta_steps = settings.per_beta_steps or 100_000  # None: the trainer maps its run onto these
    per = (settings.per_alpha, settings.per_beta_initial, beta_steps, settings.per_enable_is)
    match settings.memory_type:
        case "replay":
            return ReplayMemory(capacity)
        case "per_greedy":
            return PERGreedyMemory(capacity, eviction=settings.per_eviction, new_priority=new)
        case "per_proportional":
            return PERProportionalMemory(capacity, *per, new_priority=new)
        case "per_rankbase":
            law, eviction = settings.per_rank_law, settings.per_eviction
            return PERRankBaseMemory(capacity, *per, law=law, eviction=eviction, new_priority=new)
        case "td_error":
            return TDErrorMemory(capacity, settings.per_uniform_episodes)
    raise ValueError(
        "memory_type='custom' stands for your own sampling rule. "
        f"Pass memory=ReplayMemory({capacity}, sampler=...)."
    )


def as_memory(memory: Any) -> ReplayMemory:
    if isinstance(memory, ReplayMemory):
        return memory
    if isinstance(memory, type):
        raise TypeError(f"memory must be an object, such as {memory.__name__}(10_000).")
    if missing := [name for name in METHODS if not callable(getattr(memory, name, None))]:
        raise TypeError(
            "memory must be one of rainbow_keras's memories, or have the Rainbow article's "
            f"methods; {type(memory).__name__} lacks {' and '.join(missing)}. "
            "DQNAgent also takes keras-rl's SequentialMemory."
        )
    return MemoryAdapter(memory)
