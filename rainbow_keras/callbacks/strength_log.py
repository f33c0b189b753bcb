"""Testing a self-play run against random moves as it trains, into a CSV."""

import warnings
from pathlib import Path

from rainbow_keras.callbacks.evaluation import Evaluation
from rainbow_keras.envs.spaces import Env
from rainbow_keras.files import rescue_path
from rainbow_keras.formats import strength_log
from rainbow_keras.type_aliases import Logs

NB_TESTS = 25  # in one run
_MOST_PAIRS = 20  # of games in one test: the agent goes first in one of a pair
_MOVES_ALWAYS_ALLOWED = 2_000  # in one test


class StrengthLog(Evaluation):
    """An evaluation that writes each test's wins, draws and losses to a file.

    Where games are long, a test plays fewer, so that the tests do not outlast the training.
    """

    def __init__(self, env: Env, path: Path, interval: int) -> None:
        super().__init__(env, interval, nb_episodes=2)
        self._path = path

    def on_train_begin(self, logs: Logs | None = None) -> None:
        super().on_train_begin(logs)
        # A resumed run takes the steps after its checkpoint again, so their tests are dropped.
        earlier = strength_log.read(self._path) | strength_log.read(rescue_path(self._path))
        self._tests = {step: test for step, test in earlier.items() if step <= self.model.step}

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        moves_allowed = max(self._interval, _MOVES_ALWAYS_ALLOWED)
        nb_pairs = moves_allowed // (2 * (logs or {})["nb_episode_steps"])
        self._arguments["nb_episodes"] = 2 * min(max(1, nb_pairs), _MOST_PAIRS)

    def _evaluate(self) -> None:
        super()._evaluate()
        self._tests[self.model.step] = self.history["strength"][-1]
        try:
            strength_log.write(self._path, self._tests)
            rescue_path(self._path).unlink(missing_ok=True)
        except OSError as error:
            # A log that is open in a spreadsheet must not end the training.
            warnings.warn(f"Cannot write {self._path}: {error}", stacklevel=2)
