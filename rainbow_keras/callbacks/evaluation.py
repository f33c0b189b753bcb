"""Testing the agent at intervals while it trains."""

import inspect
import math
import statistics
from pathlib import Path

from rl.callbacks import Callback

from rainbow_keras.checks import Real, Whole
from rainbow_keras.envs.adapters import as_env, refuse_overlap
from rainbow_keras.envs.spaces import Env
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Logs


class Evaluation(Callback):
    """Tests the agent on a second env at intervals. Training goes just as it would without this.

    Args:
        env: an env of its own, never the one being trained on.
        interval: the number of steps between two evaluations.
        nb_episodes: the episodes in one evaluation. Every evaluation uses the same reset seeds.
        best_path: where to save the best agent so far, without its memory.
        stop_at: a mean raw score that ends training.
        **test_arguments: passed on to `agent.test`, such as `seed` or `opponent`.

    Attributes:
        history: the lists `nb_steps` and `mean_score`, with an entry for each evaluation. A
            self-play agent's score is against its opponent, and it also has a list `strength`.
        best_score: the best mean score.

    Example:
        evaluation = Evaluation(make_env("CartPole-v1"), 5_000, best_path="best.rainbow")
        agent.fit(env, 50_000, callbacks=[evaluation])
        print(evaluation.history["mean_score"])
    """

    def __init__(
        self,
        env: Env,
        interval: int = 10_000,
        nb_episodes: int = 10,
        *,
        best_path: PathLike | None = None,
        stop_at: float | None = None,
        **test_arguments: object,
    ) -> None:
        super().__init__()
        self._test_env = as_env(env)
        self._interval = Whole()("interval", interval)
        self._best_path = best_path
        self._stop_at = math.inf if stop_at is None else Real()("stop_at", stop_at)
        self._arguments = {"visualize": False, "verbose": 0, **test_arguments}
        self._arguments["nb_episodes"] = Whole()("nb_episodes", nb_episodes)
        self.history: dict[str, list] = {"nb_steps": [], "mean_score": []}
        self.best_score = -math.inf

    def on_train_begin(self, logs: Logs | None = None) -> None:
        refuse_overlap(self.env, self._test_env)
        # A misspelt argument fails now, and not after the first interval of training.
        inspect.signature(self.model.test).bind(self._test_env, **self._arguments)
        if self.model.step and self._best_path is not None and Path(self._best_path).exists():
            # A resumed run must beat its own earlier best before replacing it.
            with archive.read(self._best_path, skip=("memory", "learner")) as saved:
                if saved["settings"]["seed"] == self.model.config.seed:
                    self.best_score = saved["notes"].get("mean_score", self.best_score)

    def on_step_end(self, step: int, logs: Logs | None = None) -> None:
        if self.model.step % self._interval == 0:
            self._evaluate()

    def _evaluate(self) -> None:
        agent = self.model
        result = agent.test(self._test_env, **self._arguments)
        mean_score = statistics.fmean(result.history["episode_score"])
        self.history["nb_steps"].append(agent.step)
        self.history["mean_score"].append(mean_score)
        if hasattr(result, "strength"):
            self.history.setdefault("strength", []).append(result.strength)
        if mean_score > self.best_score:
            self.best_score = mean_score
            if self._best_path is not None:
                agent.save(self._best_path, include_memory=False, notes={"mean_score": mean_score})
        if mean_score >= self._stop_at:
            agent.stop_training = True
