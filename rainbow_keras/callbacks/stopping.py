"""Ending `fit` early. Any callback can do so by setting `self.model.stop_training = True`."""

import statistics
import time
from collections import deque
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.checks import Real, Whole
from rainbow_keras.strength import require_scores


class StopWhenSolved(Callback):
    """Stops once the last `nb_episodes` training episodes average a raw `score` or more."""

    def __init__(self, score: float, nb_episodes: int = 100) -> None:
        super().__init__()
        self._score = Real()("score", score)
        self._recent: deque[float] = deque(maxlen=Whole()("nb_episodes", nb_episodes))

    def on_train_begin(self, logs: Any = None) -> None:
        require_scores(self.model, "Use Evaluation(stop_at=...)")

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        recent = self._recent
        recent.append(logs["episode_score"])
        if len(recent) == recent.maxlen and statistics.fmean(recent) >= self._score:
            self.model.stop_training = True


class StopAfterEpisodes(Callback):
    """Stops once this `fit` has finished `nb_episodes` episodes."""

    def __init__(self, nb_episodes: int) -> None:
        super().__init__()
        self._nb_episodes = Whole()("nb_episodes", nb_episodes)

    def on_train_begin(self, logs: Any = None) -> None:
        self._finished = 0

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        self._finished += 1
        if self._finished >= self._nb_episodes:
            self.model.stop_training = True


class StopAfterSeconds(Callback):
    """For a run's `max_minutes`."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline = time.monotonic() + seconds
        self.ran_out = False

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if time.monotonic() >= self._deadline:
            self.model.stop_training = self.ran_out = True


class StopBelow(Callback):
    """For a run's `hurdles`. `earlier` are the last step and the score of its episodes so far."""

    def __init__(self, hurdles: list[list[float]], earlier: list[tuple[float, float]]) -> None:
        super().__init__()
        self._hurdles, self._episodes, self.fell_short = list(hurdles), earlier, False

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        self._episodes.append((logs["nb_steps"], logs["episode_score"]))
        while self._hurdles and self._hurdles[0][1] < logs["nb_steps"]:
            start, end, needed = self._hurdles.pop(0)
            scores = [score for step, score in self._episodes if start < step <= end]
            if scores and statistics.fmean(scores) < needed:
                self.model.stop_training = self.fell_short = True
