"""Episodes that were played elsewhere, written to the memory."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from rainbow_keras.acting.decision import Decision
from rainbow_keras.acting.processing import Processing
from rainbow_keras.acting.validation import read_flag
from rainbow_keras.actions import ActionSpace
from rainbow_keras.datasets.columns import by_step
from rainbow_keras.envs import spaces
from rainbow_keras.episodes import Episode, Step
from rainbow_keras.observations import Codec
from rainbow_keras.self_play.adapter import logged_discounts
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import EnvAction, Observation


def read_episode(
    trainer: Trainer,
    observations: Sequence[Observation],
    actions: Sequence[EnvAction],
    rewards: Sequence[float],
    terminated: bool,
    action_masks: Sequence[object] | None,
    players: Sequence[object] | None,
) -> Episode:
    """The columns of a log as an episode, just as its env gave it."""
    terminated = read_flag("terminated", terminated)
    rewards = by_step(rewards)
    nb_steps = len(rewards)
    observations = by_step(observations, nb_steps + 1, _observes_tuples(trainer.actor.codec))
    actions = by_step(actions, nb_steps, _takes_tuples(trainer.actions))
    masks = [None] * len(observations) if action_masks is None else by_step(action_masks)
    if not len(observations) == len(masks) == len(actions) + 1 == nb_steps + 1:
        raise ValueError(
            "An episode of n steps has n actions, n rewards, and n + 1 observations (and masks), "
            f"counting the last; got {len(actions)}, {nb_steps} and {len(observations)}."
        )
    movers = None if players is None else by_step(players)
    discounts = logged_discounts(movers, nb_steps, trainer.config)

    episode = Episode(Step(observations[0], info={"action_mask": masks[0]}))
    for index in range(nb_steps):
        is_last = index == nb_steps - 1
        step = Step(
            observation=observations[index + 1],
            reward=rewards[index],
            terminated=is_last and terminated,
            truncated=is_last and not terminated,
            info={"action_mask": masks[index + 1]},
            discount=discounts[index],
            action=actions[index],
        )
        episode.steps.append(step)
    return episode


def add_episode(trainer: Trainer, processor: spaces.Processor, logged: Episode) -> None:
    """All is checked before anything is written, so a bad episode adds nothing."""
    episode, codec = as_an_actor_sees_it(trainer, processor, logged)
    _require_room(trainer, len(episode.steps))
    trainer.actor.accept(codec)
    trainer.longest_episode = max(trainer.longest_episode, len(logged.steps))
    nb_added = trainer.memory.nb_added
    trainer.writers.write(episode)
    trainer.logs.count(len(episode.steps), nb_added, trainer.memory.nb_added)
    trainer.memory.end_logged_episode(trainer.learner.errors)


@contextlib.contextmanager
def naming_episode(number: int) -> Iterator[None]:
    """An error then says which of many episodes is at fault."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In episode {number} of the logs: {error}") from None


def as_an_actor_sees_it(
    trainer: Trainer, processor: spaces.Processor, logged: Episode
) -> tuple[Episode, Codec]:
    """The episode after the processor, in frames, and with a step for each decision."""
    actions = trainer.actions
    processing = Processing(processor, actions, trainer.config)
    latest = processing.reset(logged.first)
    codec = trainer.actor.codec.settled(latest.observation)
    episode = Episode(latest._replace(observation=codec.encode(latest.observation)))
    decision = None
    for index, raw in enumerate(logged.steps):
        action = actions.from_env(f"Action {index}", raw.action)
        decision = decision or Decision(action)
        is_held = np.array_equal(action, decision.action)
        if not (is_held and actions.allows(latest.action_mask, action)):
            raise ValueError(f"Action {index} breaks its action_mask, or the action_interval.")
        latest = processing.step(raw, index, "the episode")
        # The log says where the episode ends, whatever the processor would have done.
        latest = latest._replace(terminated=raw.terminated, truncated=raw.truncated)
        result = decision.add(latest, codec.encode(latest.observation), trainer.config)
        if result is not None:
            episode.steps.append(result)
            decision = None
    return episode, codec


def _require_room(trainer: Trainer, nb_transitions: int) -> None:
    memory = trainer.memory
    nb_slots = nb_transitions
    if trainer.writers.stores_sequences:
        nb_slots = 1
        if nb_transitions > memory.frames_per_slot:
            raise ValueError(
                "A log has no recurrent states to start a sequence from, so an episode must fit "
                f"into one. Build the agent with sequence_length={nb_transitions} or more."
            )
    if memory.nb_added - trainer.added_at_update + nb_slots > memory.capacity:
        raise ValueError(
            f"The memory holds {memory.capacity:,} transitions, so this episode would push out "
            "some that no update has seen. Build the agent with a larger memory_max_size."
        )


def _observes_tuples(codec: Codec) -> bool:
    return codec.is_record and isinstance(codec.fields[0].path[0], int)


def _takes_tuples(actions: ActionSpace) -> bool:
    if actions.dimensions is None or actions.processor_converts:
        return False
    return actions.dimensions.layout["kind"] == "Tuple"
