"""Logging to TensorBoard."""

import math

from rl.callbacks import Callback

from rainbow_keras.callbacks.continuing import Interval, interval_listeners
from rainbow_keras.callbacks.evaluation import score_listeners
from rainbow_keras.callbacks.meter import Meter
from rainbow_keras.files import PathLike
from rainbow_keras.type_aliases import Logs

_FROM_LOGS = ("nb_episode_steps", "episode_reward", "episode_score")


class TensorBoard(Callback):
    """Logs each episode, the learning rate and the scores of any `Evaluation` against the step.

    On a task that never ends, it logs intervals of steps. It needs the `tensorboard` package.

    Args:
        log_dir: the folder to give to `tensorboard --logdir`.

    Example:
        agent.fit(env, 50_000, callbacks=[TensorBoard("logs/cartpole")])
    """

    def __init__(self, log_dir: PathLike) -> None:
        super().__init__()
        try:
            from tensorboard.summary import Writer
        except ImportError as error:
            raise ImportError("This callback needs TensorBoard: pip install tensorboard") from error
        self._writer_class = Writer
        self._log_dir = str(log_dir)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._writer = self._writer_class(self._log_dir)
        self._meter = Meter(self.model)
        score_listeners(self.params).append(self._log_evaluation)
        interval_listeners(self.params).append(self._log_interval)

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        assert logs is not None
        values = {name: logs[name] for name in _FROM_LOGS}
        values.update(self._meter.read())
        self._log(logs["nb_steps"], values)

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._writer.close()

    def _log_interval(self, interval: Interval) -> None:
        self._log(interval.nb_steps, interval.logs() | interval.measured)

    def _log_evaluation(self, step: int, mean_score: float, is_continuing: bool) -> None:
        name = "evaluation_score_per_1000_steps" if is_continuing else "evaluation_score"
        self._log(step, {name: mean_score})

    def _log(self, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            if not math.isnan(value):
                self._writer.add_scalar(name, value, step)
        if self.model.optimizer is not None:
            # The optimizer has the present rate, where `agent.learning_rate` is the first.
            rate = float(self.model.optimizer.learning_rate)
            self._writer.add_scalar("learning_rate", rate, step)
