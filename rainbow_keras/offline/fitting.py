"""Learning from a `Dataset`: the agent's settings, storing the episodes, and how long to learn."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np

from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.envs import spaces
from rainbow_keras.envs.label_processors import ActionLabels, TableProcessor
from rainbow_keras.episodes import Episode
from rainbow_keras.offline import holding_out
from rainbow_keras.settings import Config
from rainbow_keras.training import logged
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Settings

_SMALL_LOG = 1_000  # steps; a batch must fit into those that are not held out
_SMALL_BATCH = 32
_UPDATES_PER_STEP = 0.5  # of those learned from
_FEWEST_UPDATES = 4_000
_MOST_UPDATES = 50_000


def arguments_for(data: Dataset, changes: Settings) -> tuple[spaces.Env, Settings]:
    """What to give `for_env`: something with the spaces of an env, and the changes."""
    require_dataset(data)
    observation_space = data.observation_space
    settings: Settings = {}
    if changes.get("memory") is None:
        settings["memory_max_size"] = max(Config.memory_max_size, len(data))
    if len(data) < _SMALL_LOG:
        nb_steps = sum(len(each.episode.rewards) for each in holding_out.for_training(data))
        settings["batch_size"] = min(nb_steps, _SMALL_BATCH)
    if data.action_labels is not None:
        if changes.get("processor") is not None:
            raise ValueError(
                "This agent needs a processor of ours, to keep the names in the logs. Process the "
                "logs beforehand, or give their spaces to Dataset.from_episodes."
            )
        settings["processor"] = ActionLabels(data.action_labels)
        if data.columns is not None:
            processor = TableProcessor(data.action_labels, data.columns)
            vectors = gym.spaces.Box(-np.inf, np.inf, (len(processor.entry_names),))
            settings |= {"processor": processor, "observation_space": vectors}
    env = SimpleNamespace(observation_space=observation_space, action_space=data.action_space)
    return env, settings | changes  # type: ignore[return-value]


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"The logs must be a Dataset, as from Dataset.from_table; got {type(data).__name__}."
        )


def store(
    trainer: Trainer, processor: spaces.Processor, data: Dataset, hold_out: bool = True
) -> int:
    """Adds the episodes that the memory lacks. Returns the number of steps to learn from."""
    require_dataset(data)
    require_same_columns(processor, data)
    episodes = holding_out.for_training(data) if hold_out else holding_out.marked(data)
    record = trainer.logs
    nb_steps = sum(len(each.episode.rewards) for each in episodes)
    memory = trainer.memory
    if nb_steps > memory.capacity * memory.frames_per_slot:
        raise ValueError(
            f"The logs have {nb_steps:,} steps to learn from, and the memory holds "
            f"{memory.capacity:,}. Build the agent with a larger memory_max_size."
        )
    if memory.nb_added > memory.capacity:  # some may have left it
        record.stored.clear()
    for each in episodes:
        length = len(each.episode.rewards)
        if record.stored.get(each.fingerprint) != length:
            with logged.naming_episode(each.number):
                logged.add_episode(trainer, processor, as_episode(trainer, each))
            record.stored[each.fingerprint] = length
            record.learned.add(each.fingerprint)
    return nb_steps


def as_episode(trainer: Trainer, marked: holding_out.Marked) -> Episode:
    observations, actions, rewards, terminated = marked.episode
    columns = (list(observations), list(actions), rewards.tolist())
    return logged.read_episode(trainer, *columns, terminated, action_masks=None, players=None)


def nb_updates_for(nb_steps: int) -> int:
    return min(max(round(_UPDATES_PER_STEP * nb_steps), _FEWEST_UPDATES), _MOST_UPDATES)


def require_same_columns(processor: spaces.Processor, data: Dataset) -> None:
    """A table's rows are read by position, so another order would go unnoticed."""
    if not isinstance(processor, TableProcessor) or data.columns is None:
        return
    if list(data.columns) != list(processor.columns):
        raise ValueError(
            f"The agent observes {list(processor.columns)}, and these logs {list(data.columns)}. "
            "Read them with the agent's columns, in that order."
        )
