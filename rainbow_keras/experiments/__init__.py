"""Training, resuming, sweeping and comparing: what the `rainbow-keras` command calls.

Importing this loads neither TensorFlow nor Matplotlib.
"""

from rainbow_keras.experiments.plots import plot, plot_history
from rainbow_keras.experiments.presets import PRESETS
from rainbow_keras.experiments.sweeps import sweep
from rainbow_keras.experiments.training import evaluate, load_agent, resume, train

__all__ = ["PRESETS", "evaluate", "load_agent", "plot", "plot_history", "resume", "sweep", "train"]
