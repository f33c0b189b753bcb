"""A GIF of the game, beside a moving chart of what the agent expects."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.viewer import Gif, Recorder
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import as_env
from rainbow_keras.envs.spaces import Env
from rainbow_keras.figures import STYLE
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.values import distributions_of, has_distributions
from rainbow_keras.pictures.watching import legal_q_values, play

_CHART_INCHES = (4.5, 3.0)
_DPI = 80


def film(
    agent: RainbowAgent,
    env: Env,
    out: PathLike,
    *,
    action_names: Sequence[object] | None = None,
    seed: int = 1000,
    nb_max_steps: int = 200,
) -> Gif:
    """Films a test episode beside each action's distribution of returns, or else its Q-value.

    An action is not drawn at a step where it is illegal.

    Args:
        agent: the agent that plays.
        env: the env that it plays, which must be able to draw itself.
        out: the .gif file to write.
        action_names: a name for each action.
        seed: the seed of the episode's reset.
        nb_max_steps: the most steps to show, up to 1,000.

    Example:
        pictures.film(agent, env, "film.gif", action_names=["left", "right"])
    """
    names = name_actions(action_names, agent.config.nb_actions)
    env = as_env(env)
    recorder = Recorder(env, out, Whole(1, 1_000)("nb_max_steps", nb_max_steps))
    episode = play(agent, env, seed, nb_max_steps, [recorder])
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=_CHART_INCHES, dpi=_DPI, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        panel = figure.subplots()
        chart: _DistributionChart | _QValueChart
        if has_distributions(agent):
            atoms, probabilities = distributions_of(agent, episode.windows)
            probabilities = np.where(episode.legal[..., None], probabilities, np.nan)
            chart = _DistributionChart(panel, atoms, probabilities, names)
        else:
            q_values = legal_q_values(agent, episode.windows, episode.legal)
            chart = _QValueChart(panel, q_values, names)
        # The axes and labels take most of the time to draw, so they are drawn only once.
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)
        for step, game in enumerate(recorder.frames):
            canvas.restore_region(background)
            for artist in chart.artists_at(step):
                panel.draw_artist(artist)
            drawn_chart = Image.fromarray(np.array(canvas.buffer_rgba()))
            recorder.frames[step] = _side_by_side(game, drawn_chart)
    return recorder.save()


class _DistributionChart:
    """A line for each action. `probabilities` is (steps, actions, atoms), and NaN is not drawn."""

    def __init__(
        self, panel: Axes, atoms: np.ndarray, probabilities: np.ndarray, names: list[str]
    ) -> None:
        self._atoms = atoms
        self._probabilities = probabilities
        colours = action_colours(len(names))
        self._lines = [panel.plot([], [], color=colour, animated=True)[0] for colour in colours]
        panel.set(xlim=(atoms[0], atoms[-1]), ylim=(0, 1.05 * np.nanmax(probabilities)))
        panel.set(xlabel="discounted return", ylabel="probability")
        legend_keys = [Line2D([], [], color=colour) for colour in colours]
        panel.figure.legend(legend_keys, names, loc="outside upper center", ncols=5, fontsize=7)

    def artists_at(self, step: int) -> Sequence[Artist]:
        for action, line in enumerate(self._lines):
            line.set_data(self._atoms, self._probabilities[step, action])
        return self._lines


class _QValueChart:
    """A bar for each action. `q_values` is (steps, actions), and NaN is not drawn."""

    def __init__(self, panel: Axes, q_values: np.ndarray, names: list[str]) -> None:
        self._q_values = q_values
        lowest = np.nanmin(q_values)
        highest = np.nanmax(q_values)
        # The bars start a little below the lowest Q-value, so that its bar can still be seen.
        spread = (highest - lowest) or 1
        self._left = lowest - spread / 20
        longest = highest - self._left
        self._bars = panel.barh(range(len(names)), longest, left=self._left, animated=True)
        panel.set_yticks(range(len(names)), names)
        panel.set_xlabel("Q-value (the best is orange)")

    def artists_at(self, step: int) -> Sequence[Artist]:
        q_values = self._q_values[step]
        best = np.nanargmax(q_values)
        for action, bar in enumerate(self._bars):
            bar.set_visible(not np.isnan(q_values[action]))
            bar.set_width(q_values[action] - self._left)
            bar.set_color("C1" if action == best else "0.7")
        return self._bars


def _side_by_side(game: Image.Image, chart: Image.Image) -> Image.Image:
    height = max(game.height, chart.height)
    both = Image.new("RGB", (game.width + chart.width, height), "white")
    both.paste(game, (0, (height - game.height) // 2))
    both.paste(chart, (game.width, (height - chart.height) // 2))
    return both.quantize(64, Image.Quantize.FASTOCTREE)
