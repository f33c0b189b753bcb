"""Testing the agent at intervals while it trains."""

import contextlib
import inspect
import math
import statistics
import warnings
from collections.abc import Callable

from rl.callbacks import Callback

from rainbow_keras.callbacks.best_agent import BestAgentFile
from rainbow_keras.checks import Real, Whole
from rainbow_keras.envs.adapters import as_env, refuse_overlap
from rainbow_keras.envs.spaces import Env
from rainbow_keras.files import PathLike
from rainbow_keras.formats.episode_log import PER_STEPS
from rainbow_keras.type_aliases import Logs, Settings

_PER_EPISODE = "per episode"


def score_listeners(params: Settings) -> list[Callable[[int, float, bool], None]]:
    """The functions to call with each evaluation's step, mean score and `is_continuing`.

    All the callbacks of one `fit` share its `params`, so a logger can add itself to this list.
    """
    return params.setdefault("evaluation_listeners", [])


class Evaluation(Callback):
    """Tests the agent on a second env at intervals. Training goes just as it would without this.

    Args:
        env: an env of its own, never the one being trained on.
        interval: the number of steps between two evaluations.
        nb_episodes: the episodes in one evaluation. Every evaluation uses the same reset seeds.
        best_path: where to save the best agent so far, without its memory. An agent that an
            earlier run left there is replaced only by one that scores more.
        stop_at: a mean raw score that ends training.
        **test_arguments: passed on to `agent.test`, such as `seed` or `opponent`.

    Attributes:
        history: the lists `nb_steps` and `mean_score`, with an entry for each evaluation. A
            self-play agent's score is against its opponent, and it also has a list `strength`.
        best_score: the best mean score, which may be that of the agent already at `best_path`.
        unit: of the latest score: "per episode", or "per 1,000 steps" on a task that never ends.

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
        self._stop_at = math.inf if stop_at is None else Real()("stop_at", stop_at)
        self._arguments = {"visualize": False, "verbose": 0, **test_arguments}
        self._arguments["nb_episodes"] = Whole()("nb_episodes", nb_episodes)
        self._best_file = None
        if best_path is not None:
            self._best_file = BestAgentFile(best_path, self._test_env, test_arguments)
        self.history: dict[str, list] = {"nb_steps": [], "mean_score": []}
        self.best_score = -math.inf
        self.unit = _PER_EPISODE
        self._has_seen_an_end = False

    def on_train_begin(self, logs: Logs | None = None) -> None:
        refuse_overlap(self.env, self._test_env)
        # A misspelt argument fails now, and not after the first interval of training.
        inspect.signature(self.model.test).bind(self._test_env, **self._arguments)
        if self._best_file is None:
            return
        saved_score = self._best_file.score(self.model)
        if saved_score > self.best_score:
            self.best_score = saved_score
            if self.model.step == 0:
                warnings.warn(
                    f"{self._best_file.path} holds an earlier run's agent, which scored "
                    f"{saved_score:g}. Only a better one will replace it.",
                    stacklevel=2,
                )

    def on_step_end(self, step: int, logs: Logs | None = None) -> None:
        if self.model.step % self._interval == 0:
            self._evaluate()

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self._best_file is not None:
            self._best_file.restore_rescued(self.model)

    def _evaluate(self) -> None:
        agent = self.model
        result = agent.test(self._test_env, **self._arguments)
        mean_score = statistics.fmean(result.history["episode_score"])
        self.history["nb_steps"].append(agent.step)
        self.history["mean_score"].append(mean_score)
        if hasattr(result, "strength"):
            self.history.setdefault("strength", []).append(result.strength)
        for listener in score_listeners(self.params):
            listener(agent.step, mean_score, result.is_continuing)
        self._set_unit(result.is_continuing)
        if mean_score > self.best_score:
            self.best_score = mean_score
            self._save_if_better(mean_score)
        if mean_score >= self._stop_at:
            agent.stop_training = True

    def _set_unit(self, is_continuing: bool) -> None:
        """Once an episode has ended, the scores of unfinished ones no longer count as the best."""
        self.unit = PER_STEPS if is_continuing else _PER_EPISODE
        if self._best_file is not None:
            self._best_file.is_continuing = is_continuing
        if is_continuing or self._has_seen_an_end:
            return
        self._has_seen_an_end = True
        self.best_score = -math.inf
        if self._best_file is not None:
            with contextlib.suppress(FileExistsError, PermissionError):  # Saving warns of these.
                self.best_score = self._best_file.score(self.model)

    def _save_if_better(self, mean_score: float) -> None:
        """The file is read again, since another run may have written to it meanwhile."""
        if self._best_file is None:
            return
        try:
            if mean_score > self._best_file.score(self.model):
                self._best_file.save(self.model, mean_score)
        except (FileExistsError, PermissionError) as error:
            warnings.warn(f"The best agent so far was not saved. {error}", stacklevel=2)
