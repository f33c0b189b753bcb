"""Proportional prioritized replay (Schaul et al., 2016)."""

from typing import Any

import numpy as np

from rainbow_keras.checks import Real
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.memory.sampler import Draw, Sampler, stratified
from rainbow_keras.memory.sum_tree import SumTree


class ProportionalSampler(Sampler):
    """P(i) is proportional to priority(i)^alpha."""

    def __init__(self, alpha: float) -> None:
        self.alpha = Real(0, 1)("alpha", alpha)

    def reset(self, capacity: int) -> None:
        self._tree = SumTree(capacity)

    def update(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        self._tree.set(slots, priorities, self.alpha)

    def sample(self, priorities: np.ndarray, count: int, rng: np.random.Generator) -> Draw:
        return self._tree.find(stratified(count, rng))


class PERProportionalMemory(ReplayMemory):
    """Replays a transition in proportion to (|error| + 0.0001)^alpha."""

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

    def get_config(self) -> dict[str, Any]:
        own = {"memory_type": "per_proportional", "per_alpha": self.sampler.alpha}
        return super().get_config() | own
