"""Progress: a bar on a terminal or in a notebook, and a few plain lines when piped."""

import math
import statistics
import sys
import warnings
from collections import deque

from rl.callbacks import Callback

from rainbow_keras.backend.compiled import device
from rainbow_keras.callbacks.continuing import Interval, RecentScore, interval_listeners
from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.callbacks.viewer import in_notebook
from rainbow_keras.checks import Whole
from rainbow_keras.formats.episode_log import PER_STEPS, SCORED_STEPS
from rainbow_keras.memory.ram import readable
from rainbow_keras.type_aliases import Logs

# In a notebook without widgets, tqdm warns and draws its bar as text, which is good enough.
with warnings.catch_warnings(action="ignore"):
    from tqdm.auto import tqdm

_REFRESH_STEPS = 100  # between two drawings of the bar
_NB_RECENT_SCORES = 20  # episodes whose mean is the score shown
_WAITS = (
    "; the learner waits {learner_waits:.0%}, the actors {actors_wait:.0%}, "
    "weights {weights_age:.0f} updates old"
)


class TrainProgress(Callback):
    """What `fit` prints unless `verbose` is 0.

    Args:
        log_interval: the steps between two lines, where no bar can be drawn.
        every_episode: whether to print a line for each episode instead.
    """

    def __init__(self, log_interval: int, every_episode: bool) -> None:
        super().__init__()
        self._interval = Whole()("log_interval", log_interval)
        self._every_episode = every_episode

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._first_step = self.model.step
        self._meter = Meter(self.model)
        self._scores: deque[float] = deque(maxlen=_NB_RECENT_SCORES)
        self._has_bar = not self._every_episode and (sys.stderr.isatty() or in_notebook())
        self._bar: tqdm = None
        self._has_shown_memory = False
        self._has_played = False
        self._actor_statistics: dict[str, float] | None = None
        self._by_steps = RecentScore(SCORED_STEPS)
        interval_listeners(self.params).append(self._add_interval)

    def on_step_begin(self, step: int, logs: Logs | None = None) -> None:
        if self._bar is None:
            print(f"Training for {self.params['nb_steps']:,} steps on the {device()}.", flush=True)
            self._bar = tqdm(total=self.params["nb_steps"], unit="step", disable=not self._has_bar)

    def on_step_end(self, step: int, logs: Logs) -> None:
        # The memory knows its size only once it holds a transition, with any masks.
        if not self._has_shown_memory and len(self.model.memory):
            self._has_shown_memory = True
            memory = self.model.memory
            tqdm.write(
                f"The replay memory takes about {readable(memory.nbytes)} of RAM when it holds "
                f"all {memory.capacity:,} transitions."
            )
        self._has_played = "reward" in logs or "actors" in logs or bool(self._scores)
        steps_done = self.model.step - self._first_step
        self._actor_statistics = logs.get("actors", self._actor_statistics)
        if self._has_bar:
            if steps_done % _REFRESH_STEPS == 0:
                self._bar.set_postfix_str(self._summary(with_speed=False), refresh=False)
                self._bar.update(steps_done - self._bar.n)
        elif not self._every_episode and steps_done % self._interval == 0:
            print(f"step {self.model.step:,}: {self._summary(with_speed=True)}", flush=True)

    def on_episode_end(self, episode: int, logs: Logs) -> None:
        self._scores.append(logs["episode_score"])
        if self._every_episode:
            print(f"step {logs['nb_steps']:,}: {_episode_line(episode, logs)}", flush=True)

    def on_train_end(self, logs: Logs) -> None:
        if self._bar is not None:
            steps_done = self.model.step - self._first_step
            self._bar.update(steps_done - self._bar.n)
            self._bar.close()
        if logs["did_abort"] and not logs["did_fail"]:
            print(f"Interrupted at step {self.model.step:,}.")

    def _add_interval(self, interval: Interval) -> None:
        self._by_steps.add(interval)
        if self._every_episode and interval.nb_steps % SCORED_STEPS == 0:
            score = self._by_steps.mean()
            print(f"step {interval.nb_steps:,}: score {PER_STEPS} {score:.1f}", flush=True)

    def _summary(self, with_speed: bool) -> str:
        measured = self._meter.read()
        shown = {}
        if self._scores:
            shown["score"] = statistics.fmean(self._scores)
        elif self._by_steps.nb_steps:
            shown[f"score {PER_STEPS}"] = self._by_steps.mean()
        shown["loss"] = measured["loss"]
        shown["mean_q"] = measured["mean_q"]
        for name in ("epsilon", "beta"):
            # 0 means that the agent does not use it. Without an env, neither is shown.
            if measured[name] != 0 and self._has_played:
                shown[name] = measured[name]
        if with_speed:
            shown["steps/s"] = round(measured["steps_per_second"], 0)
        parts = [f"{name} {value:.4g}" for name, value in shown.items() if not math.isnan(value)]
        text = ", ".join(parts)
        if self._actor_statistics:
            text += _WAITS.format(**self._actor_statistics)
        return text


class TestProgress(Callback):
    """What `test` prints unless `verbose` is 0: a line for each episode."""

    def on_episode_end(self, episode: int, logs: Logs) -> None:
        print(_episode_line(episode, logs), flush=True)


def _episode_line(episode: int, logs: Logs) -> str:
    if math.isnan(logs["episode_score"]):  # An episode of self-play has no score.
        return f"Episode {episode + 1}: steps {logs['nb_episode_steps']}"
    return (
        f"Episode {episode + 1}: score {logs['episode_score']:.1f}, "
        f"reward {logs['episode_reward']:.1f}, steps {logs['nb_episode_steps']}"
    )
