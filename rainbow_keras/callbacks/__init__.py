"""Callbacks for `fit`. Any subclass of `rl.callbacks.Callback` works beside these."""

from rainbow_keras.callbacks.checkpoints import Checkpoints
from rainbow_keras.callbacks.csv_logger import CSVLogger
from rainbow_keras.callbacks.evaluation import Evaluation
from rainbow_keras.callbacks.live_plot import LivePlot
from rainbow_keras.callbacks.stopping import StopAfterEpisodes, StopWhenSolved
from rainbow_keras.callbacks.tensor_board import TensorBoard

__all__ = [
    "CSVLogger",
    "Checkpoints",
    "Evaluation",
    "LivePlot",
    "StopAfterEpisodes",
    "StopWhenSolved",
    "TensorBoard",
]
