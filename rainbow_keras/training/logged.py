"""Episodes that were played elsewhere, stored as if the agent had played them in `fit`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.acting.actor import Actor, read_mask, read_reward
from rainbow_keras.checks import Whole
from rainbow_keras.envs.lanes import copied
from rainbow_keras.training.trainer import Trainer


class _Script:
    """Stands in for both the Q-function and the policy. All its actions look greedy."""

    action, mask = 0, None

    def __init__(self, trainer: Trainer) -> None:
        self.accept, self._nb_actions = trainer.accept, trainer.config.nb_actions

    def q_values(self, windows: np.ndarray, explore: bool) -> np.ndarray:
        return np.zeros((1, self._nb_actions))

    def select_action(self, q_values: np.ndarray) -> int:
        """A policy counts the legal actions only."""
        return self.action if self.mask is None else np.count_nonzero(self.mask[: self.action])


def add_episode(
    trainer: Trainer,
    processor: Any,
    observations: Sequence[Any],
    actions: Sequence[int],
    rewards: Sequence[float],
    terminated: bool,
    action_masks: Sequence[Any] | None,
) -> None:
    config, nb_steps = trainer.config, len(actions)
    masks = [None] * len(observations) if action_masks is None else action_masks
    if not len(observations) == len(masks) == nb_steps + 1 == len(rewards) + 1:
        raise ValueError(
            "An episode of n steps has n actions, n rewards, and n + 1 observations (and masks), "
            f"counting the last; got {nb_steps}, {len(rewards)} and {len(observations)}."
        )
    seen, paid = [processor.process_observation(copied(observations[0]))], []
    for step in range(nb_steps):
        raw, done = copied(observations[step + 1]), step == nb_steps - 1
        observation, reward, *_ = processor.process_step(raw, rewards[step], done, {})
        seen.append(observation)
        paid.append(read_reward(reward, step, "the episode", config.clip_rewards))
    legal = [
        read_mask(masks[step], config.nb_actions, step == nb_steps, observations[step])
        for step in range(nb_steps + 1)
    ]
    script: Any = _Script(trainer)
    for open_sink in (None, trainer.new_writer):  # a dry run first, so a bad episode adds nothing
        actor = Actor(script, trainer.actor.codec, script, config, open_sink)
        actor.begin(0, seen[0], legal[0])
        for step, action in enumerate(actions):
            script.action = Whole(0, config.nb_actions - 1)(f"Action {step}", action)
            script.mask = mask = legal[step]
            if (mask is not None and not mask[script.action]) or actor.act([0]) != [action]:
                raise ValueError(f"Action {step} breaks its action_mask, or the action_interval.")
            ends = terminated and step == nb_steps - 1
            actor.observe(0, paid[step], seen[step + 1], legal[step + 1], ends)
        actor.end(0)
    trainer.actor.codec = actor.codec
    trainer.memory.end_episode(trainer.learner.errors)
