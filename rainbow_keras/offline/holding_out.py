"""Which of a log's episodes are learned from, and which are kept to judge the result."""

import hashlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.datasets.episode import LoggedEpisode

_HELD_OUT_SHARE = 0.2
_FEWEST_EPISODES = 25
_PART_STEPS = 100
_FINGERPRINT_STEPS = 20


class Marked(NamedTuple):
    """An episode, with a number by which it is known again in a log that has grown since."""

    episode: LoggedEpisode
    fingerprint: int
    number: int  # its place among the dataset's episodes


def parts_of(data: Dataset) -> list[tuple[int, LoggedEpisode]]:
    """The episodes with their numbers. A few long ones are cut, so that some can be held out."""
    if not data.is_continuing or len(data.episodes) >= _FEWEST_EPISODES:
        return list(enumerate(data.episodes))
    return [
        (number, episode.part(start, start + _PART_STEPS))
        for number, episode in enumerate(data.episodes)
        for start in range(0, len(episode.rewards), _PART_STEPS)
    ]


def marked(data: Dataset) -> list[Marked]:
    """Those parts, in an order that is as good as random."""
    # Equal episodes are numbered, or else all that begin alike would land on one side.
    nb_seen: Counter[bytes] = Counter()
    result = []
    for number, episode in parts_of(data):
        beginning = _beginning(episode)
        nb_seen[beginning] += 1
        digest = hashlib.blake2b(b"%d " % nb_seen[beginning] + beginning, digest_size=7).digest()
        result.append(Marked(episode, int.from_bytes(digest), number))
    return sorted(result, key=lambda each: each.fingerprint)


def for_training(data: Dataset) -> list[Marked]:
    """Four fifths of the episodes."""
    episodes = marked(data)
    return episodes[int(_HELD_OUT_SHARE * len(episodes)) :]


def _beginning(episode: LoggedEpisode) -> bytes:
    rewards = np.asarray(episode.rewards[:_FINGERPRINT_STEPS], np.float32)
    return rewards.tobytes() + _as_bytes([episode.observations[0], episode.actions[0]])


def _as_bytes(value: object) -> bytes:
    """The same for a number whatever its type, so a log may come from a file or from pandas."""
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, dict):
        return _as_bytes([value[key] for key in sorted(value, key=str)])
    is_mixed = isinstance(value, np.ndarray) and value.dtype == object
    if is_mixed or isinstance(value, list | tuple):
        return b"".join(map(_as_bytes, value))  # type: ignore[call-overload]
    return np.asarray(value, np.float32).tobytes()
