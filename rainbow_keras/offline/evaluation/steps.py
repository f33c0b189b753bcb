"""Logged episodes laid end to end, as flat vectors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from rainbow_keras.networks.standardization import statistics_of
from rainbow_keras.observations import Codec
from rainbow_keras.training.trainer import Trainer

_MOST_DEVIATIONS = 10.0
_MOST_ENTRIES = 2_000


@dataclass(frozen=True)
class Steps:
    """Each array has a row for each observation. An episode's last row is no step."""

    vectors: np.ndarray
    features: np.ndarray  # the vectors, standardised
    actions: np.ndarray  # as numbers from 0
    rewards: np.ndarray
    episodes: np.ndarray  # the number of the row's episode
    times: np.ndarray  # the steps that came before it in that episode
    is_step: np.ndarray
    is_terminal: np.ndarray

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        lengths: np.ndarray,
        terminated: np.ndarray,
    ) -> Self:
        """From a vector per observation, an action and a reward per step, and two per episode."""
        ends = np.cumsum(lengths)
        episodes = np.repeat(np.arange(len(lengths)), lengths + 1)
        first_rows = np.cumsum(lengths + 1) - (lengths + 1)
        is_step = np.insert(np.ones(len(actions), bool), ends, False)
        return cls(
            vectors=vectors,
            features=_standardised(vectors),
            actions=np.insert(actions, ends, 0).astype(np.int32),
            rewards=np.insert(rewards.astype(float), ends, 0.0),
            episodes=episodes,
            times=np.arange(len(vectors)) - first_rows[episodes],
            is_step=is_step,
            is_terminal=~is_step & terminated[episodes],
        )

    @property
    def nb_episodes(self) -> int:
        return int(self.episodes[-1]) + 1


def obstacle(trainer: Trainer) -> str | None:
    """Why this agent's logs cannot be evaluated, or None if they can."""
    config = trainer.config
    if config.enable_recurrence or config.enable_self_play or config.action_interval > 1:
        return "it needs an agent without recurrence, self-play or an action_interval"
    fields = trainer.actor.codec.fields
    nb_entries = sum(math.prod(field.shape) * max(1, field.categories) for field in fields)
    nb_entries *= config.window_length
    if nb_entries > _MOST_ENTRIES:
        return f"a state has {nb_entries:,} numbers, and the limit is {_MOST_ENTRIES:,}"
    return None


def flattened(codec: Codec, windows: np.ndarray) -> np.ndarray:
    """A vector for each window of frames, in which each category has an entry of its own."""
    parts = []
    for field in codec.fields:
        part = windows[field.name] if codec.is_record else windows
        if field.categories:
            part = part[..., None] == field.first_category + np.arange(field.categories)
        parts.append(part.reshape(len(windows), -1))
    return np.concatenate(parts, axis=1, dtype=np.float32)


def in_chunks(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, size: int
) -> np.ndarray:
    """Applies a network to many rows. Each new size would be compiled, so all chunks have one."""
    nb_chunks = math.ceil(len(rows) / size)
    chunks = np.resize(np.arange(len(rows)), (nb_chunks, size))
    return np.concatenate([function(rows[chunk]) for chunk in chunks])[: len(rows)]


def _standardised(vectors: np.ndarray) -> np.ndarray:
    median, deviation, _ = statistics_of(vectors)
    scaled = (vectors - median) / np.where(deviation > 0, deviation, 1)
    return np.clip(scaled, -_MOST_DEVIATIONS, _MOST_DEVIATIONS).astype(np.float32)
