"""A GIF of the game, with the agent's expectations moving beside it."""

from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.viewer import Gif, Recorder
from rainbow_keras.checks import Whole
from rainbow_keras.envs.adapters import as_env
from rainbow_keras.figures import STYLE
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.values import distributions_of, has_distributions
from rainbow_keras.pictures.watching import play, q_values_of

_WIDTH, _HEIGHT, _DPI = 360, 240, 80  # of the chart, in pixels

Mover = Callable[[int], Sequence[Any]]  # sets the chart to a step, and returns what has moved


def film(
    agent: RainbowAgent,
    env: Any,
    out: PathLike,
    *,
    action_names: Sequence[Any] | None = None,
    seed: int = 1000,
    nb_max_steps: int = 200,
) -> Gif:
    """One test episode, beside each action's distribution of returns, or else its Q-value."""
    names, env = name_actions(action_names, agent.config.nb_actions), as_env(env)
    recorder = Recorder(env, out, Whole(1, 1_000)("nb_max_steps", nb_max_steps))
    windows = play(agent, env, seed, nb_max_steps, [recorder])
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(_WIDTH / _DPI, _HEIGHT / _DPI), dpi=_DPI, layout="constrained")
        canvas, panel = FigureCanvasAgg(figure), figure.subplots()
        if has_distributions(agent):
            move = _distributions(panel, *distributions_of(agent, windows), names)
        else:
            move = _q_values(panel, q_values_of(agent, windows), names)
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)  # drawn once, as it takes most of the time
        for step, game in enumerate(recorder.frames):
            canvas.restore_region(background)
            for artist in move(step):
                panel.draw_artist(artist)
            recorder.frames[step] = _side_by_side(
                game, Image.fromarray(np.array(canvas.buffer_rgba()))
            )
    return recorder.save()


def _distributions(panel: Any, atoms: np.ndarray, chances: np.ndarray, names: list[str]) -> Mover:
    lines = [panel.plot([], [], color=c, animated=True)[0] for c in action_colours(len(names))]
    panel.set(xlim=atoms[[0, -1]], ylim=(0, 1.05 * chances.max()))
    panel.set(xlabel="discounted return", ylabel="probability")
    keys = [mpl.lines.Line2D([], [], color=line.get_color()) for line in lines]
    panel.figure.legend(keys, names, loc="outside upper center", ncols=5, fontsize=7)

    def move(step: int) -> Sequence[Any]:
        for line, row in zip(lines, chances[step], strict=True):
            line.set_data(atoms, row)
        return lines

    return move


def _q_values(panel: Any, q_values: np.ndarray, names: list[str]) -> Mover:
    floor = q_values.min() - (np.ptp(q_values) or 1) / 20
    bars = panel.barh(range(len(names)), q_values.max() - floor, left=floor, animated=True)
    panel.set_yticks(range(len(names)), names)
    panel.set_xlabel("Q-value (the best is orange)")

    def move(step: int) -> Sequence[Any]:
        for action, (bar, q_value) in enumerate(zip(bars, q_values[step], strict=True)):
            bar.set(
                width=q_value - floor, color="C1" if action == q_values[step].argmax() else "0.7"
            )
        return bars

    return move


def _side_by_side(game: Image.Image, chart: Image.Image) -> Image.Image:
    height = max(game.height, chart.height)
    both = Image.new("RGB", (game.width + chart.width, height), "white")
    both.paste(game, (0, (height - game.height) // 2))
    both.paste(chart, (game.width, (height - chart.height) // 2))
    return both.quantize(64, Image.Quantize.FASTOCTREE)
