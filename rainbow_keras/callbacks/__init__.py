"""Callbacks for `fit`. Any subclass of `rl.callbacks.Callback` works beside these."""

from rainbow_keras.callbacks.checkpoints import Checkpoints
from rainbow_keras.callbacks.evaluation import Evaluation
from rainbow_keras.callbacks.live_plot import LivePlot
from rainbow_keras.callbacks.logs import CSVLogger, TensorBoard
from rainbow_keras.callbacks.stopping import StopAfterEpisodes, StopWhenSolved

__all__ = [
    "CSVLogger",
    "Checkpoints",
    "Evaluation",
    "LivePlot",
    "StopAfterEpisodes",
    "StopWhenSolved",
    "TensorBoard",
]
