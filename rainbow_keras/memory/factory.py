"""The memory that the agent's settings ask for."""

from rainbow_keras.config import Config
from rainbow_keras.memory.greedy import PERGreedyMemory
from rainbow_keras.memory.proportional import PERProportionalMemory
from rainbow_keras.memory.rank import PERRankBaseMemory
from rainbow_keras.memory.replay import ReplayMemory


def make_memory(config: Config) -> ReplayMemory:
    capacity = config.memory_max_size
    per = (config.per_alpha, config.per_beta_initial, config.per_beta_steps, config.per_enable_is)
    match config.memory_type:
        case "replay":
            return ReplayMemory(capacity)
        case "per_greedy":
            return PERGreedyMemory(capacity, eviction=config.per_eviction)
        case "per_proportional":
            return PERProportionalMemory(capacity, *per)
        case "per_rankbase":
            law, eviction = config.per_rank_law, config.per_eviction
            return PERRankBaseMemory(capacity, *per, law=law, eviction=eviction)
    raise ValueError(
        "memory_type='custom' stands for your own sampling rule. "
        f"Pass memory=ReplayMemory({capacity}, sampler=...)."
    )
