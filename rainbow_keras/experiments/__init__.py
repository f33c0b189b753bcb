"""Training, resuming, sweeping and comparing: what the `rainbow-keras` command calls.

Importing this loads neither TensorFlow nor Matplotlib.
"""

from rainbow_keras.experiments.plots import plot, plot_history
from rainbow_keras.experiments.presets import PRESETS
from rainbow_keras.experiments.replay_plot import plot_replay
from rainbow_keras.experiments.shipped import example_path
from rainbow_keras.experiments.sweeps import sweep
from rainbow_keras.experiments.training import evaluate, load_agent, resume, train

__all__ = [
    "PRESETS",
    "evaluate",
    "example_path",
    "load_agent",
    "plot",
    "plot_history",
    "plot_replay",
    "resume",
    "sweep",
    "train",
]
