"""A curve of the scores that grows in a notebook while the agent trains."""

import io
import sys
import time

import numpy as np
from rl.callbacks import Callback

from rainbow_keras.callbacks.continuing import Interval, interval_listeners
from rainbow_keras.callbacks.viewer import in_notebook
from rainbow_keras.checks import Real
from rainbow_keras.formats.episode_log import PER_STEPS
from rainbow_keras.strength import require_scores
from rainbow_keras.type_aliases import Logs


class LivePlot(Callback):
    """Draws the raw scores in a notebook, and keeps redrawing them. Elsewhere it does nothing.

    Args:
        seconds: the least time between two drawings.

    Example:
        agent.fit(env, 50_000, callbacks=[LivePlot()])
    """

    def __init__(self, seconds: float = 5.0) -> None:
        super().__init__()
        self._seconds = Real(0)("seconds", seconds)
        self._steps: list[int] = []
        self._scores: list[float] = []
        self._is_by_steps = False

    def on_train_begin(self, logs: Logs | None = None) -> None:
        require_scores(self.model, "Use Evaluation, and then experiments.plot_strength")
        self._output = None
        self._drawn_at = time.monotonic()
        interval_listeners(self.params).append(self._add_interval)

    def on_episode_end(self, episode: int, logs: Logs | None = None) -> None:
        assert logs is not None
        self._add(logs["nb_steps"], logs["episode_score"], is_by_steps=False)

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._show()

    def _add_interval(self, interval: Interval) -> None:
        self._add(interval.nb_steps, interval.score, is_by_steps=True)

    def _add(self, step: int, score: float, is_by_steps: bool) -> None:
        if is_by_steps != self._is_by_steps:  # A curve has one unit, so it begins anew.
            self._steps.clear()
            self._scores.clear()
            self._is_by_steps = is_by_steps
        self._steps.append(step)
        self._scores.append(score)
        if time.monotonic() - self._drawn_at >= self._seconds:
            self._show()

    def _show(self) -> None:
        if not self._scores or not in_notebook():
            return
        display = sys.modules["IPython"].display
        picture = display.Image(self._draw_png())
        if self._output is None:
            self._output = display.display(picture, display_id=True)
        else:
            self._output.update(picture)
        self._drawn_at = time.monotonic()

    def _draw_png(self) -> bytes:
        """Each score as a dot, and their moving average as a line."""
        from matplotlib.figure import Figure

        window = max(1, len(self._scores) // 20)
        smoothed = np.convolve(self._scores, np.ones(window) / window, "valid")
        figure = Figure(figsize=(7, 3), layout="constrained")
        axes = figure.subplots()
        axes.plot(self._steps, self._scores, ".", color="C0", alpha=0.3, markersize=3)
        axes.plot(self._steps[window - 1 :], smoothed, color="C0")
        unit = f"score {PER_STEPS}" if self._is_by_steps else "score"
        played = "No episode has ended" if self._is_by_steps else f"{len(self._scores):,} episodes"
        axes.set(xlabel="step", ylabel=f"{unit} (the env's own)")
        axes.set_title(f"{played}; lately {smoothed[-1]:.1f}", fontsize=10)
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=80)
        return file.getvalue()
