"""Progress: a bar on a terminal or in a notebook, and a few plain lines when piped."""

import math
import statistics
import sys
import warnings
from collections import deque
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.backend.compiled import device
from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.callbacks.viewer import in_notebook
from rainbow_keras.checks import Whole
from rainbow_keras.memory.ram import readable

with warnings.catch_warnings(action="ignore"):  # in a notebook without widgets, a text bar will do
    from tqdm.auto import tqdm

_REFRESH_STEPS = 100
_WAITS = (
    "; the learner waits {learner_waits:.0%}, the actors {actors_wait:.0%}, "
    "weights {weights_age:.0f} updates old"
)


class TrainProgress(Callback):
    def __init__(self, log_interval: int, every_episode: bool) -> None:
        super().__init__()
        self._interval = Whole()("log_interval", log_interval)
        self._every_episode = every_episode

    def on_train_begin(self, logs: Any = None) -> None:
        self._first_step = self.model.step
        self._meter = Meter(self.model)
        self._scores: deque[float] = deque(maxlen=20)
        self._has_bar = not self._every_episode and (sys.stderr.isatty() or in_notebook())
        self._bar: Any = None
        self._actors: dict[str, float] | None = None

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if self._bar is None:  # by now the memory has seen a frame, and knows its size
            memory = self.model.memory
            print(
                f"Training for {self.params['nb_steps']:,} steps on the {device()}. The memory "
                f"takes about {readable(memory.nbytes)} when it holds all "
                f"{memory.capacity:,} transitions.",
                flush=True,
            )
            self._bar = tqdm(total=self.params["nb_steps"], unit="step", disable=not self._has_bar)

    def on_step_end(self, step: int, logs: Any = None) -> None:
        done = self.model.step - self._first_step
        self._actors = logs.get("actors", self._actors)
        if self._has_bar and done % _REFRESH_STEPS == 0:
            self._bar.set_postfix_str(self._summary(speed=False), refresh=False)
            self._bar.update(done - self._bar.n)
        elif not self._has_bar and not self._every_episode and done % self._interval == 0:
            print(f"step {self.model.step:,}: {self._summary(speed=True)}", flush=True)

    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        self._scores.append(logs["episode_score"])
        if self._every_episode:
            print(f"step {logs['nb_steps']:,}: {_episode_line(episode, logs)}", flush=True)

    def on_train_end(self, logs: Any = None) -> None:
        if self._bar is not None:
            self._bar.update(self.model.step - self._first_step - self._bar.n)
            self._bar.close()
        if logs["did_abort"] and not logs["did_fail"]:
            print(f"Interrupted at step {self.model.step:,}.")

    def _summary(self, speed: bool) -> str:
        reading = self._meter.read()
        score = statistics.fmean(self._scores) if self._scores else math.nan
        shown = {"score": score, "loss": reading["loss"], "mean_q": reading["mean_q"]}
        shown |= {name: reading[name] for name in ("epsilon", "beta") if reading[name]}
        if speed:
            shown["steps/s"] = round(reading["steps_per_second"], 0)
        text = ", ".join(f"{k} {value:.4g}" for k, value in shown.items() if not math.isnan(value))
        return text + (_WAITS.format(**self._actors) if self._actors else "")


class TestProgress(Callback):
    def on_episode_end(self, episode: int, logs: Any = None) -> None:
        print(_episode_line(episode, logs), flush=True)


def _episode_line(episode: int, logs: dict[str, Any]) -> str:
    if math.isnan(logs["episode_score"]):  # self-play has none
        return f"Episode {episode + 1}: steps {logs['nb_episode_steps']}"
    return (
        f"Episode {episode + 1}: score {logs['episode_score']:.1f}, "
        f"reward {logs['episode_reward']:.1f}, steps {logs['nb_episode_steps']}"
    )
