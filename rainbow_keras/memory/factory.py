"""The memory that the agent's settings ask for."""

from typing import cast

from rainbow_keras.memory.adapter import METHODS, ArticleMemory, MemoryAdapter
from rainbow_keras.memory.greedy import PERGreedyMemory
from rainbow_keras.memory.proportional import PERProportionalMemory
from rainbow_keras.memory.rank import PERRankBaseMemory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.td_error import TDErrorMemory
from rainbow_keras.settings.groups import MemorySettings


def make_memory(settings: MemorySettings) -> ReplayMemory:
    """A new, empty memory of the `memory_type`."""
    capacity = settings.memory_max_size
    # With None, any length serves: the trainer then stretches the schedule over its run.
    beta_steps = settings.per_beta_steps or 100_000
    match settings.memory_type:
        case "replay":
            return ReplayMemory(capacity)
        case "per_greedy":
            return PERGreedyMemory(
                capacity, eviction=settings.per_eviction, new_priority=settings.per_new_priority
            )
        case "per_proportional":
            return PERProportionalMemory(
                capacity,
                alpha=settings.per_alpha,
                beta_initial=settings.per_beta_initial,
                beta_steps=beta_steps,
                enable_is=settings.per_enable_is,
                new_priority=settings.per_new_priority,
            )
        case "per_rankbase":
            return PERRankBaseMemory(
                capacity,
                alpha=settings.per_alpha,
                beta_initial=settings.per_beta_initial,
                beta_steps=beta_steps,
                enable_is=settings.per_enable_is,
                law=settings.per_rank_law,
                eviction=settings.per_eviction,
                new_priority=settings.per_new_priority,
            )
        case "td_error":
            return TDErrorMemory(capacity, settings.per_uniform_episodes)
    raise ValueError(
        "memory_type='custom' stands for your own sampling rule. "
        f"Pass memory=ReplayMemory({capacity}, sampler=...)."
    )


def as_memory(memory: object) -> ReplayMemory:
    """The user's `memory=`, behind an adapter if it is written in the article's manner."""
    if isinstance(memory, ReplayMemory):
        return memory
    if isinstance(memory, type):
        raise TypeError(f"memory must be an object, such as {memory.__name__}(10_000).")
    missing = [name for name in METHODS if not callable(getattr(memory, name, None))]
    if missing:
        raise TypeError(
            "memory must be one of rainbow_keras's memories, or have the Rainbow article's "
            f"methods; {type(memory).__name__} lacks {' and '.join(missing)}. "
            "DQNAgent also takes keras-rl's SequentialMemory."
        )
    return MemoryAdapter(cast(ArticleMemory, memory))
