"""Ending `fit` early. Every callback can do so by setting `self.model.stop_training = True`."""

import statistics
import time
from collections import deque

from rl.callbacks import Callback

from rainbow_keras.callbacks.continuing import (
    LONG_EPISODE,
    Interval,
    RecentScore,
    interval_listeners,
)
from rainbow_keras.checks import Real, Whole
from rainbow_keras.formats.episode_log import SCORED_STEPS
from rainbow_keras.strength import require_scores
from rainbow_keras.type_aliases import Logs


class StopWhenSolved(Callback):
    """Stops once the latest training episodes reach a mean score.

    Once each env has taken 10,000 steps and no episode has ended, 1,000 steps count as one episode.

    Args:
        score: the mean to reach, in the env's own rewards.
        nb_episodes: how many episodes the mean is taken over.

    Example:
        agent.fit(env, 500_000, callbacks=[StopWhenSolved(475)])
    """

    def __init__(self, score: float, nb_episodes: int = 100) -> None:
        super().__init__()
        self._score = Real()("score", score)
        self._recent: deque[float] = deque(maxlen=Whole()("nb_episodes", nb_episodes))
        self._by_steps = RecentScore(nb_episodes * SCORED_STEPS)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        require_scores(self.model, "Use Evaluation(stop_at=...)")
        interval_listeners(self.params).append(self._add_interval)

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        assert logs is not None
        self._recent.append(logs["episode_score"])
        has_enough_episodes = len(self._recent) == self._recent.maxlen
        if has_enough_episodes and statistics.fmean(self._recent) >= self._score:
            self.model.stop_training = True

    def _add_interval(self, interval: Interval) -> None:
        self._by_steps.add(interval)
        may_yet_end = interval.nb_steps < LONG_EPISODE * getattr(self.env, "num_envs", 1)
        if not may_yet_end and self._by_steps.is_full and self._by_steps.mean() >= self._score:
            self.model.stop_training = True


class StopAfterEpisodes(Callback):
    """Stops after a number of episodes.

    Args:
        nb_episodes: how many episodes this call of `fit` is to finish.
    """

    def __init__(self, nb_episodes: int) -> None:
        super().__init__()
        self._nb_episodes = Whole()("nb_episodes", nb_episodes)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._nb_finished = 0

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        self._nb_finished += 1
        if self._nb_finished >= self._nb_episodes:
            self.model.stop_training = True


class StopAfterSeconds(Callback):
    """Stops once so many seconds have passed since it was made. `ran_out` says whether it did."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline = time.monotonic() + seconds
        self.ran_out = False

    def on_step_begin(self, step: int, logs: Logs | None = None) -> None:
        if time.monotonic() >= self._deadline:
            self.ran_out = True
            self.model.stop_training = True


class Pruning(Callback):
    """Prunes a tuner's trial whose scores are too low. `fell_short` says whether it did.

    Args:
        thresholds: rows of (start, end, score), in order. The episodes that end between those two
            steps must reach that mean score.
        earlier: the last step and the score of each episode from before the run was resumed.
    """

    def __init__(self, thresholds: list[list[float]], earlier: list[tuple[float, float]]) -> None:
        super().__init__()
        self._thresholds = list(thresholds)
        self._episodes = earlier
        self.fell_short = False
        if earlier:  # the run may have been killed after it was pruned, but before its summary
            last_step, _ = earlier[-1]
            self._judge(last_step)

    def on_episode_end(self, episode: int, logs: Logs) -> None:
        self._episodes.append((logs["nb_steps"], logs["episode_score"]))
        self._judge(logs["nb_steps"])
        if self.fell_short:
            self.model.stop_training = True

    def _judge(self, nb_steps: float) -> None:
        while self._thresholds:
            start, end, needed = self._thresholds[0]
            if nb_steps <= end:
                return
            del self._thresholds[0]
            scores = [score for step, score in self._episodes if start < step <= end]
            if scores and statistics.fmean(scores) < needed:
                self.fell_short = True
