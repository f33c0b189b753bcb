"""What the checks may read."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from rainbow_keras.diagnosis.record import Record
from rainbow_keras.episodes import Episode
from rainbow_keras.learning.q_network import QNetwork
from rainbow_keras.settings import Config

_SETTLED = 900  # updates, before which neither scores nor values are held against a run
_MOST_FEATURES = 128


class Steps:
    """Kept episodes, with a row for each step. A step leads from `frames[at]` to the next."""

    def __init__(self, episodes: Sequence[Episode], gamma: float) -> None:
        steps = [step for episode in episodes for step in episode.steps]
        sizes = [len(episode.steps) for episode in episodes]
        self.episode = np.repeat(np.arange(len(episodes)), sizes)
        self.time = np.concatenate([np.arange(size) for size in sizes])
        self.at = np.arange(len(steps)) + self.episode  # each episode has one more frame than steps
        frames = [step.observation for each in episodes for step in (each.first, *each.steps)]
        self.frames = np.array(frames, frames[0].dtype)
        self.actions = np.array([step.action for step in steps])
        self.rewards = np.array([step.reward for step in steps], float)
        self.discounts = gamma * np.array([step.discount for step in steps], float)

    @functools.cached_property
    def frame_labels(self) -> np.ndarray:
        return labels(self.frames)

    @functools.cached_property
    def entries(self) -> np.ndarray:
        """A row for each frame, of the entries that ever change."""
        frames = structured_to_unstructured(self.frames) if self.frames.dtype.names else self.frames
        rows = frames.reshape(len(frames), -1)
        return rows[:, rows.min(axis=0) < rows.max(axis=0)]

    @functools.cached_property
    def features(self) -> np.ndarray:
        """Those entries in standard deviations, or some of them if they are many."""
        rows = self.entries[:, :: 1 + self.entries.shape[1] // _MOST_FEATURES].astype(float)
        return (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-300)

    def earlier(self, lag: int) -> np.ndarray:
        """The label of the frame so many steps before each step, or -1 before the episode."""
        return np.where(self.time >= lag, self.frame_labels[np.maximum(self.at - lag, 0)], -1)

    def windows(self, at: np.ndarray, time: np.ndarray, length: int) -> np.ndarray:
        """What the network saw at these frames, which have these times in their episodes."""
        lags = np.arange(length)[::-1]
        windows = self.frames[np.maximum(at[:, None] - lags, 0)]
        windows[time[:, None] < lags] = np.zeros((), windows.dtype)
        return windows


@dataclass
class Evidence:
    record: Record
    log: dict[str, list[float]]  # what `fit` returns, with a value for each episode
    settings: Config
    q_function: QNetwork
    nb_steps: int
    nb_updates: int
    warm_up_end: int | None  # a step, if this run began with an agent that had learned nothing
    epsilon: float  # at the end

    @functools.cached_property
    def steps(self) -> Steps:
        """The first episodes, which are the most varied, and then the last."""
        return Steps([*self.record.early, *self.record.late], self.settings.gamma)

    @property
    def has_settled(self) -> bool:
        """Whether its last episodes show what it has learned, more than its exploration."""
        return self.nb_updates >= _SETTLED and self.epsilon <= 0.3


def labels(rows: np.ndarray) -> np.ndarray:
    """Numbers from 0, the same for equal rows."""
    rows = np.ascontiguousarray(rows).reshape(len(rows), -1)
    known: dict[bytes, int] = {}
    as_bytes = rows.view(np.uint8).view(f"V{rows[0].nbytes}").ravel().tolist()
    return np.array([known.setdefault(row, len(known)) for row in as_bytes])


def distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared, between the rows of the two."""
    return (
        np.square(some).sum(axis=1)[:, None] - 2 * some @ others.T + np.square(others).sum(axis=1)
    )


def unexplained(inputs: np.ndarray, outputs: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """The mean squared error of a linear fit, on the rows that it was not fitted to."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    x, y = inputs[~is_held_out], outputs[~is_held_out]
    weights = np.linalg.lstsq(x.T @ x, x.T @ y)[0]
    return np.square(outputs[is_held_out] - inputs[is_held_out] @ weights).mean(axis=0)
