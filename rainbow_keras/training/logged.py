"""Episodes that were played elsewhere, written to the memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rainbow_keras.acting.actor import Decision
from rainbow_keras.acting.validation import read_flag, read_mask, read_reward
from rainbow_keras.envs.adapters import copied
from rainbow_keras.training.trainer import Trainer


def add_episode(
    trainer: Trainer,
    processor: Any,
    observations: Sequence[Any],
    actions: Sequence[Any],
    rewards: Sequence[float],
    terminated: bool,
    action_masks: Sequence[Any] | None,
    players: Sequence[Any] | None,
) -> None:
    """All is checked before anything is written, so a bad episode adds nothing."""
    observations, actions, rewards = map(_by_position, (observations, actions, rewards))
    config, nb_steps, terminated = trainer.config, len(actions), read_flag("terminated", terminated)
    masks = [None] * len(observations) if action_masks is None else _by_position(action_masks)
    if not len(observations) == len(masks) == nb_steps + 1 == len(rewards) + 1:
        raise ValueError(
            "An episode of n steps has n actions, n rewards, and n + 1 observations (and masks), "
            f"counting the last; got {nb_steps}, {len(rewards)} and {len(observations)}."
        )
    movers = [] if players is None else _by_position(players)
    if len(movers) != (nb_steps + 1 if config.enable_self_play else 0):
        raise ValueError("players is for self-play, which needs the mover of each observation.")
    legal = [
        read_mask(masks[step], config.actions, step == nb_steps, observations[step])
        for step in range(nb_steps + 1)
    ]
    first = processor.process_observation(copied(observations[0]))
    codec = trainer.actor.codec.settled(first)
    first_frame, transitions, decision = codec.encode(first), [], None
    for step, action in enumerate(actions):
        action, mask = config.actions.read(f"Action {step}", action), legal[step]
        decision = decision or Decision(action, mask)
        is_legal = mask is None or config.actions.allows(mask, action)
        if not (is_legal and np.array_equal(action, decision.action)):
            raise ValueError(f"Action {step} breaks its action_mask, or the action_interval.")
        raw, done = copied(observations[step + 1]), step == nb_steps - 1
        observation, reward, *_ = processor.process_step(raw, rewards[step], done, {})
        reward = read_reward(reward, step, "the episode", config.clip_rewards)
        decision.add(reward, codec.encode(observation), legal[step + 1], terminated and done)
        decision.turn_passes = bool(movers) and movers[step] != movers[step + 1]
        if done or decision.is_over(config):
            transitions.append(decision.as_transition(config))
            decision = None

    memory, nb_slots = trainer.memory, 1 if config.enable_recurrence else len(transitions)
    if config.enable_recurrence and len(transitions) > memory.frames_per_slot:
        raise ValueError(
            "A log has no recurrent states to start a sequence from, so an episode must fit into "
            f"one. Build the agent with sequence_length={len(transitions)} or more."
        )
    if memory.nb_added - trainer.added_at_update + nb_slots > memory.capacity:
        raise ValueError(
            f"The memory holds {memory.capacity:,} transitions, so this episode would push out "
            "some that no update has seen. Build the agent with a larger memory_max_size."
        )
    trainer.longest_episode = max(trainer.longest_episode, nb_steps)
    trainer.learner.online.accept(codec)
    trainer.actor.codec, writer = codec, trainer.new_writer(first_frame)
    for transition in transitions:
        if config.cut_at_exploration:  # a log does not say which of its actions were greedy
            writer.cut()
        writer.append(transition)
    writer.close()
    memory.end_episode(trainer.learner.errors)


def _by_position(column: Any) -> list[Any]:
    """pandas looks rows up by their labels, which sorting and grouping leave behind."""
    return list(column.to_numpy() if hasattr(column, "to_numpy") else column)
