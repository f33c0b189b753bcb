"""`DQNAgent`, for scripts written against keras-rl."""

import math
from typing import Any

import keras
from rl.core import Processor
from rl.memory import SequentialMemory

from rainbow_keras.acting.policies import EpsGreedyQPolicy, Policy
from rainbow_keras.agent import RainbowAgent
from rainbow_keras.memory import ReplayMemory


class DQNAgent(RainbowAgent):
    """keras-rl's `DQNAgent`, with its arguments and defaults, on `RainbowAgent`'s engine.

    A `SequentialMemory` gives its `limit` and `window_length`; the transitions go to
    `agent.memory`. Any `RainbowAgent` setting may be added, such as
    `memory_type="per_proportional"` or `multireward_steps=3`.

    Args:
        model: A Keras model from a window of observations to one Q-value for each action.
        policy: Chooses the actions in training. The default is epsilon-greedy.
        test_policy: Chooses the actions in `test`. The default is greedy.
        enable_double_dqn: Whether the online network chooses the next action for the target.
        enable_dueling_network: Whether the last layer is split into a value and advantages.
        dueling_type: How the two are joined: "avg", "max" or "naive".
        nb_actions: The number of actions.
        memory: An empty `SequentialMemory`, or one of this package's memories.
        gamma: The discount.
        batch_size: The transitions in one update.
        nb_steps_warmup: The steps before the first update.
        train_interval: The steps between updates.
        memory_interval: Must be 1.
        target_model_update: The steps between copies to the target network or, below 1, the
            rate at which it follows.
        delta_range: keras-rl's older form of `delta_clip`. Its upper end is used.
        delta_clip: The error at which the Huber loss turns from square to linear.
        custom_model_objects: The model's own layer classes, by name.
        processor: Changes observations, rewards and actions between the env and the agent.
        **settings: Any other setting of `RainbowAgent`.
    """

    def __init__(
        self,
        model: keras.Model,
        policy: Policy | None = None,
        test_policy: Policy | None = None,
        enable_double_dqn: bool = False,
        enable_dueling_network: bool = False,
        dueling_type: str = "avg",
        *,
        nb_actions: int,
        memory: SequentialMemory | ReplayMemory | None,
        gamma: float = 0.99,
        batch_size: int = 32,
        nb_steps_warmup: int = 1_000,
        train_interval: int = 1,
        memory_interval: int = 1,
        target_model_update: float = 10_000,
        delta_range: tuple[float, float] | None = None,
        delta_clip: float = math.inf,
        custom_model_objects: dict[str, Any] | None = None,
        processor: Processor | None = None,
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
