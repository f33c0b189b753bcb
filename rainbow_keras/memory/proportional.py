"""Proportional prioritized replay (Schaul et al., 2016)."""

import numpy as np

from rainbow_keras.checks import Real
from rainbow_keras.memory import sum_tree
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, Sampler, stratified
from rainbow_keras.type_aliases import Settings


class ProportionalSampler(Sampler):
    """P(i) is proportional to priority(i)^alpha."""

    bytes_per_slot = sum_tree.BYTES_PER_SLOT

    def __init__(self, alpha: float) -> None:
        self.alpha = Real(0, 1)("alpha", alpha)

    def reset(self, capacity: int) -> None:
        self._tree = sum_tree.SumTree(capacity)

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._tree.set(slots, priorities, self.alpha)

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        return self._tree.find(stratified(count, rng))


class PERProportionalMemory(ReplayMemory):
    """Replays a transition in proportion to (|error| + 0.0001)^alpha.

    Args:
        capacity: the number of transitions that it keeps.
        alpha: the exponent of the priorities, from 0 to 1. With 0, replay is uniform.
        beta_initial: beta, the exponent of the importance weights, at step 0.
        beta_steps: the number of steps over which beta rises to 1.
        enable_is: whether batches carry importance weights.
        new_priority: a new transition gets the highest priority seen so far ("max_ever"), or the
            highest that is stored now ("max_stored").
        seed: the seed of the draws, for use on its own. An agent reseeds its memory.

    Example:
        memory = PERProportionalMemory(100_000, alpha=0.5)
        agent = RainbowAgent.for_env(env, memory=memory)
    """

    sampler: ProportionalSampler

    def __init__(
        self,
        capacity: int,
        alpha: float = 0.6,
        beta_initial: float = 0.4,
        beta_steps: int = 100_000,
        enable_is: bool = True,
        *,
        new_priority: str = "max_ever",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            capacity,
            sampler=ProportionalSampler(alpha),
            beta_initial=beta_initial,
            beta_steps=beta_steps,
            enable_is=enable_is,
            new_priority=new_priority,
            seed=seed,
        )

    def get_config(self) -> Settings:
        """Returns this memory's arguments under the names of the agent's settings."""
        own = {"memory_type": "per_proportional", "per_alpha": self.sampler.alpha}
        return super().get_config() | own
