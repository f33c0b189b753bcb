"""The steps that a run kept, as arrays."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from rainbow_keras.diagnosis.record import Segment
from rainbow_keras.diagnosis.statistics import labels

_MOST_FEATURES = 128


class Steps:
    """Has a row for each step of the segments. A step leads from `frames[frame_index]` to the next.

    Attributes:
        segment: the number of the step's segment.
        position: the steps before it in that segment.
        time: the steps before it in its episode.
        ended_at: the run's stored steps, when its segment ended.
        discounts: the factor on the next state's value, besides gamma.
    """

    def __init__(self, segments: Sequence[Segment]) -> None:
        steps = [step for segment in segments for step in segment.steps]
        sizes = [len(segment.steps) for segment in segments]
        self.segment = np.repeat(np.arange(len(segments)), sizes)
        self.position = np.concatenate([np.arange(size) for size in sizes])
        self.time = self.position + np.repeat([each.first_time for each in segments], sizes)
        self.ended_at = np.repeat([each.ended_at for each in segments], sizes)
        # Each segment has one more frame than it has steps.
        self.frame_index = np.arange(len(steps)) + self.segment
        frames = [step.observation for each in segments for step in (each.first, *each.steps)]
        self.frames = np.array(frames, frames[0].dtype)
        self.actions = np.array([step.action for step in steps])
        self.rewards = np.array([step.reward for step in steps], float)
        self.discounts = np.array([step.discount for step in steps], float)
        self.truncated = np.array([step.truncated for step in steps], bool)

    def __len__(self) -> int:
        return len(self.rewards)

    @functools.cached_property
    def action_labels(self) -> np.ndarray:
        return labels(self.actions)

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
        stride = 1 + self.entries.shape[1] // _MOST_FEATURES
        rows = self.entries[:, ::stride].astype(float)
        return (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-300)

    @functools.cached_property
    def last_rows(self) -> np.ndarray:
        """For each step, the row of the last step in its segment."""
        return np.searchsorted(self.segment, self.segment, "right") - 1

    def labels_before(self, lag: int) -> np.ndarray:
        """The label of the frame so many steps before each step, or -1 before the segment."""
        earlier = self.frame_labels[np.maximum(self.frame_index - lag, 0)]
        return np.where(self.position >= lag, earlier, -1)

    def labels_after(self) -> np.ndarray:
        """The label of the frame that each step led to."""
        return self.frame_labels[self.frame_index + 1]

    def windows(self, rows: np.ndarray, length: int, after: bool = False) -> np.ndarray:
        """What the network saw before these steps, or after them."""
        shift = 1 if after else 0
        newest = self.frame_index[rows, None] + shift
        lags = np.arange(length)[::-1]
        windows = self.frames[np.maximum(newest - lags, 0)]
        windows[self.position[rows, None] + shift < lags] = np.zeros((), windows.dtype)
        return windows

    def discounted_return(self, row: int, gamma: float) -> tuple[float, float]:
        """What a step collected up to its segment's end, and the discount on all that follows."""
        rest = slice(row, self.last_rows[row] + 1)
        weights = np.cumprod([1.0, *(gamma * self.discounts[rest])])
        return float(weights[:-1] @ self.rewards[rest]), float(weights[-1])
