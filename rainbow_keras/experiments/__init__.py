"""Training, resuming, sweeping, tuning and comparing: what the `rainbow-keras` command calls.

Importing this loads neither TensorFlow nor Matplotlib.
"""

from rainbow_keras.experiments.plotting.replay_usage import plot_replay
from rainbow_keras.experiments.plotting.rewards import plot, plot_history
from rainbow_keras.experiments.plotting.strength import plot_strength
from rainbow_keras.experiments.presets import PRESETS
from rainbow_keras.experiments.running.runs import evaluate, load_agent, resume, train
from rainbow_keras.experiments.scripts import parse_script_arguments, record_run
from rainbow_keras.experiments.shipped import example_path
from rainbow_keras.experiments.sweeps.grid import sweep
from rainbow_keras.experiments.tuning.search import tune

__all__ = [
    "PRESETS",
    "evaluate",
    "example_path",
    "load_agent",
    "parse_script_arguments",
    "plot",
    "plot_history",
    "plot_replay",
    "plot_strength",
    "record_run",
    "resume",
    "sweep",
    "train",
    "tune",
]
