"""Testing the agent at intervals while it trains."""

import inspect
import math
import statistics
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras.checks import Real, Whole
from rainbow_keras.envs.adapters import as_env, refuse_overlap
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive


class Evaluation(Callback):
    """Tests on a second env every `interval` steps, and leaves the course of training unchanged.

    Args:
        env: an env of its own, never the one being trained on.
        interval: in steps.
        nb_episodes: per evaluation. Every evaluation plays the same reset seeds.
        best_path: where to save the best agent so far, without its memory.
        stop_at: a mean raw score that ends training.
        **test_arguments: for `agent.test`, such as `seed` or `opponent`.

    `history` holds `nb_steps` and `mean_score` per evaluation, and `best_score` the best mean.
    For a self-play agent, the score is against the opponent, and `history` also holds `strength`.
    """

    def __init__(
        self,
        env: Any,
        interval: int = 10_000,
        nb_episodes: int = 10,
        *,
        best_path: PathLike | None = None,
        stop_at: float | None = None,
        **test_arguments: Any,
    ) -> None:
        super().__init__()
        self._test_env = as_env(env)
        self._interval = Whole()("interval", interval)
        self._best_path = best_path
        self._stop_at = math.inf if stop_at is None else Real()("stop_at", stop_at)
        self._arguments = {"visualize": False, "verbose": 0} | test_arguments
        self._arguments["nb_episodes"] = Whole()("nb_episodes", nb_episodes)
        self.history: dict[str, list[Any]] = {"nb_steps": [], "mean_score": []}
        self.best_score = -math.inf

    def on_train_begin(self, logs: Any = None) -> None:
        refuse_overlap(self.env, self._test_env)
        inspect.signature(self.model.test).bind(self._test_env, **self._arguments)  # fail early
        if self.model.step and self._best_path is not None and Path(self._best_path).exists():
            # A resumed run must beat its own earlier best before replacing it.
            with archive.read(self._best_path, skip=("memory", "learner")) as saved:
                if saved["settings"]["seed"] == self.model.config.seed:
                    self.best_score = saved["notes"].get("mean_score", self.best_score)

    def on_step_end(self, step: int, logs: Any = None) -> None:
        agent = self.model
        if agent.step % self._interval:
            return
        test = agent.test(self._test_env, **self._arguments)
        mean = statistics.fmean(test.history["episode_score"])
        if hasattr(test, "strength"):
            self.history.setdefault("strength", []).append(test.strength)
        self.history["nb_steps"].append(agent.step)
        self.history["mean_score"].append(mean)
        if mean > self.best_score:
            self.best_score = mean
            if self._best_path is not None:
                agent.save(self._best_path, include_memory=False, notes={"mean_score": mean})
        if mean >= self._stop_at:
            agent.stop_training = True
