"""`Dataset`: logged episodes, with what an agent must know of their observations and actions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import gymnasium as gym
import numpy as np

from rainbow_keras.datasets import episode as episodes_module
from rainbow_keras.datasets import inferred_spaces, minari_files
from rainbow_keras.datasets.episode import LoggedEpisode
from rainbow_keras.files import PathLike
from rainbow_keras.type_aliases import Label

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """A log of what happened, to learn from without an env. `len` counts its steps.

    Make one with `from_table`, `from_episodes` or `from_minari`.

    Attributes:
        episodes: each has `observations`, `actions`, `rewards` and `terminated`.
        action_labels: the different actions in the log, unless there is an `action_space`.
        columns: of a table, the names of the observation's columns. Each comes with its
            categories if it holds text, and with None if it holds numbers.
        observation_space: the space of the observations, unless they come from a table.
        action_space: the space of the actions, if it is known.
    """

    episodes: list[LoggedEpisode]
    action_labels: list[Label] | None = None
    columns: dict[str, list[Label] | None] | None = None
    observation_space: gym.Space | None = None
    action_space: gym.Space | None = None

    @classmethod
    def from_table(
        cls,
        table: "PathLike | pd.DataFrame",
        *,
        observation: str | Sequence[str],
        action: str,
        reward: str,
        episode: str | None = None,
        terminated: str | None = None,
        time: str | None = None,
    ) -> Self:
        """Reads a table with a row for each decision: what was seen, done, and gained by that.

        Args:
            table: the path of a CSV file, or a pandas `DataFrame`.
            observation: the columns that were known before the decision. Text is a category.
            action: the column of what was done, in numbers or in names.
            reward: the column of what that earned. Give a cost as a negative number.
            episode: the column that says whose row it is, such as a machine's or a customer's.
                Without it, the table is one episode, or one up to each `terminated` row.
            terminated: the column that is true where the row's action ended its episode for good.
                Otherwise an episode was only cut, and its last row is just the next observation.
            time: the column to sort each episode by. Without it, the rows must be in order.

        Example:
            >>> data = Dataset.from_table(
            ...     "log.csv", observation=["temperature", "age"], action="job", reward="profit"
            ... )
        """
        from rainbow_keras.datasets import table as tables  # pandas takes a while to load

        names = [observation] if isinstance(observation, str) else list(observation)
        roles = tables.Roles(names, action, reward, episode, terminated, time)
        return cls(*tables.read(table, roles))

    @classmethod
    def from_episodes(
        cls,
        episodes: Iterable[Mapping | Sequence],
        *,
        observation_space: gym.Space | None = None,
        action_space: gym.Space | None = None,
    ) -> Self:
        """Takes episodes as arrays.

        Args:
            episodes: each is a dict or a tuple of `observations`, `actions`, `rewards` and
                `terminated`. It has one more observation than actions.
            observation_space: by default, observations are numbers in the shape of the first.
            action_space: by default, the actions are the numbers or names that occur.

        Example:
            >>> data = Dataset.from_episodes([(observations, actions, rewards, False)])
        """
        holds_tuples = isinstance(observation_space, gym.spaces.Tuple)
        checked = []
        for index, given in enumerate(episodes):
            try:
                checked.append(episodes_module.from_arrays(given, holds_tuples))
            except (TypeError, ValueError) as error:
                raise ValueError(f"Episode {index} cannot be read: {error}.") from None
        if not checked:
            raise ValueError("There are no episodes.")
        if observation_space is None:
            observation_space = inferred_spaces.observation_space(checked)
        labels = inferred_spaces.action_labels(checked) if action_space is None else None
        return cls(checked, labels, None, observation_space, action_space)

    @classmethod
    def from_minari(cls, dataset: object) -> Self:
        """Takes a Minari dataset that is on this machine. It needs the `minari` extra.

        Args:
            dataset: a `MinariDataset`, the id of a local one, or the path of its folder.
        """
        if isinstance(dataset, str | os.PathLike):
            dataset = minari_files.load(dataset)
        episodes, observation_space, action_space = minari_files.contents(dataset)
        return cls.from_episodes(
            episodes, observation_space=observation_space, action_space=action_space
        )

    @property
    def is_continuing(self) -> bool:
        """Whether no episode terminates, so that the task seems to go on for ever."""
        return not any(episode.terminated for episode in self.episodes)

    @property
    def scores(self) -> np.ndarray:
        """The sum of the rewards in each episode."""
        return np.array([episode.rewards.sum() for episode in self.episodes])

    def __len__(self) -> int:
        return sum(len(episode.rewards) for episode in self.episodes)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} steps in {len(self.episodes):,} episodes>"
