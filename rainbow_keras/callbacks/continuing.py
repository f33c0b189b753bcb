"""Scoring a continuing task, which has no episodes, by intervals of steps.

No code can know that a task never ends. So intervals are measured only while no episode has ended,
and they reach the loggers apart from the episodes, never through `on_episode_end`.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from rl.callbacks import Callback

from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.formats.episode_log import SCORED_STEPS
from rainbow_keras.type_aliases import Logs, Settings

INTERVAL_STEPS = 100  # summed over the envs
LONG_EPISODE = 10_000  # steps, within which an episode's end is no surprise


class Interval(NamedTuple):
    """Some steps in a row. Its reward and score are scaled to `SCORED_STEPS` steps."""

    nb_steps: int  # the agent's step at its end
    nb_interval_steps: int
    reward: float  # as the agent sees it
    score: float  # as the env gives it
    ended_at: float  # by time.perf_counter
    measured: dict[str, float]  # the loss and the rest of a `Meter`'s values

    def logs(self) -> dict[str, float]:
        """The reward and the score, under names that say their unit."""
        return {"reward_per_1000_steps": self.reward, "score_per_1000_steps": self.score}


def interval_listeners(params: Settings) -> list[Callable[[Interval], None]]:
    """The functions to call with each interval.

    All the callbacks of one `fit` share its `params`, so a logger can add itself to this list.
    """
    return params.setdefault("interval_listeners", [])


class IntervalScores(Callback):
    """Adds up the rewards of each interval, until an episode ends.

    The first intervals are held back until step `SCORED_STEPS`. Most tasks end an episode before
    that, and their loggers never hear of any. This must come before the loggers in the list of
    callbacks, so that they get the last interval before they close.

    Attributes:
        history: the lists `nb_steps`, `reward_per_1000_steps` and `score_per_1000_steps`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.history: dict[str, list[float]] = {}
        self._has_episodes = False
        self._held_back: list[Interval] = []

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._meter = Meter(self.model)
        self._begin_interval()

    def add_step_reward(self, reward: float, score: float) -> None:
        """Called for each step. Unlike `on_step_end`, it needs no logs, which are slow to build."""
        if self._has_episodes:
            return
        self._nb_steps += 1
        self._reward += reward
        self._score += score
        # Not every actor's steps are reported, so the last step of an interval may never come here.
        if self.model.step >= self._end_step:
            self._end_interval()

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        self._has_episodes = True

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self._nb_steps and not self._has_episodes:
            self._end_interval()

    def _begin_interval(self) -> None:
        self._end_step = (self.model.step // INTERVAL_STEPS + 1) * INTERVAL_STEPS
        self._nb_steps = 0
        self._reward = 0.0
        self._score = 0.0

    def _end_interval(self) -> None:
        interval = Interval(
            nb_steps=self.model.step,
            nb_interval_steps=self._nb_steps,
            reward=float(self._reward) * SCORED_STEPS / self._nb_steps,
            score=float(self._score) * SCORED_STEPS / self._nb_steps,
            ended_at=time.perf_counter(),
            measured=self._meter.read(),
        )
        self._begin_interval()
        self._held_back.append(interval)
        if self.model.step >= SCORED_STEPS:
            while self._held_back:
                self._report(self._held_back.pop(0))

    def _report(self, interval: Interval) -> None:
        for name, value in {"nb_steps": interval.nb_steps, **interval.logs()}.items():
            self.history.setdefault(name, []).append(value)
        for listener in interval_listeners(self.params):
            listener(interval)


class RecentScore:
    """The score per `SCORED_STEPS` steps, over the latest intervals that cover `nb_steps`."""

    def __init__(self, nb_steps: int) -> None:
        self._nb_steps_wanted = nb_steps
        self._intervals: deque[Interval] = deque()
        self.nb_steps = 0  # that the intervals cover

    @property
    def is_full(self) -> bool:
        return self.nb_steps >= self._nb_steps_wanted

    def add(self, interval: Interval) -> None:
        self._intervals.append(interval)
        self.nb_steps += interval.nb_interval_steps
        while self.nb_steps - self._intervals[0].nb_interval_steps >= self._nb_steps_wanted:
            self.nb_steps -= self._intervals.popleft().nb_interval_steps

    def mean(self) -> float:
        total = sum(each.score * each.nb_interval_steps for each in self._intervals)
        return total / self.nb_steps
