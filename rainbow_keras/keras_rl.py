"""`DQNAgent`, for scripts written against keras-rl."""

import math
from typing import Any

import keras
from rl.memory import SequentialMemory

from rainbow_keras.acting.policies import EpsGreedyQPolicy
from rainbow_keras.agent import RainbowAgent


class DQNAgent(RainbowAgent):
    """keras-rl's `DQNAgent`, with its arguments and defaults, on `RainbowAgent`'s engine.

    A `SequentialMemory` gives its `limit` and `window_length`; the transitions go to
    `agent.memory`. Any `RainbowAgent` setting may be added, such as
    `memory_type="per_proportional"` or `multireward_steps=3`.
    """

    def __init__(
        self,
        model: keras.Model,
        policy: Any = None,
        test_policy: Any = None,
        enable_double_dqn: bool = False,
        enable_dueling_network: bool = False,
        dueling_type: str = "avg",
        *,
        nb_actions: int,
        memory: Any,
        gamma: float = 0.99,
        batch_size: int = 32,
        nb_steps_warmup: int = 1_000,
        train_interval: int = 1,
        memory_interval: int = 1,
        target_model_update: float = 10_000,
        delta_range: tuple[float, float] | None = None,
        delta_clip: float = math.inf,
        custom_model_objects: dict[str, Any] | None = None,
        processor: Any = None,
        **settings: Any,
    ) -> None:
        if memory_interval != 1:
            raise ValueError(
                "memory_interval must be 1: skipping steps joins observations that did not follow "
                "each other. To store fewer steps, use fit(action_repetition=...)."
            )
        if isinstance(memory, SequentialMemory):
            settings = _memory_settings(memory) | settings
            memory = None
        with keras.saving.custom_object_scope(custom_model_objects or {}):
            super().__init__(
                model=model,
                policy=EpsGreedyQPolicy() if policy is None else policy,
                test_policy=test_policy,
                enable_double_dqn=enable_double_dqn,
                enable_dueling_network=enable_dueling_network,
                dueling_type=dueling_type,
                nb_actions=nb_actions,
                memory=memory,
                gamma=gamma,
                batch_size=batch_size,
                nb_steps_warmup=nb_steps_warmup,
                train_interval=train_interval,
                target_model_update=target_model_update,
                delta_clip=delta_clip if delta_range is None else delta_range[1],
                processor=processor,
                **settings,
            )

    def update_target_model_hard(self) -> None:
        self.target_model.set_weights(self.model.get_weights())


def _memory_settings(memory: SequentialMemory) -> dict[str, Any]:
    if memory.nb_entries:
        raise ValueError(
            "The SequentialMemory already holds steps, which this agent would not see. Pass an "
            "empty one; agent.save() and DQNAgent.load() carry a memory between runs."
        )
    if memory.ignore_episode_boundaries:
        raise ValueError("Windows never cross episodes here. Remove ignore_episode_boundaries.")
    return {
        "memory_max_size": memory.limit,
        "window_length": memory.window_length,
        "per_enable_is": True,  # has no effect until a memory_type is added
    }
