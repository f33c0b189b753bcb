"""The value and the policy over a plane of states."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs.spaces import Env
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.watching import play, q_values_of

_NB_POINTS = 64  # along each side of the map
_NB_EPISODES = 5
_MAX_EPISODE_STEPS = 500


def value_map(
    agent: RainbowAgent,
    env: Env,
    out: PathLike,
    *,
    axes: Sequence[int] = (0, 1),
    limits: Sequence[Sequence[float]] | None = None,
    axis_names: Sequence[str] | None = None,
    action_names: Sequence[object] | None = None,
    seed: int = 1000,
) -> Picture:
    """Draws the best Q-value and its action, as two entries of the observation vary.

    The other entries stay at their median over five test episodes, whose states are the dots.

    Args:
        agent: an agent whose observations are vectors.
        env: the env for the test episodes.
        out: the file to write, a .png or an .svg.
        axes: the indices of the two entries, for the x axis and the y axis.
        limits: a (low, high) for each axis. By default the map reaches a little beyond the dots.
        axis_names: a name for each axis.
        action_names: a name for each action.
        seed: the seed of the first episode's reset.

    Example:
        pictures.value_map(agent, env, "map.png", axes=(2, 3), axis_names=["angle", "spin"])
    """
    names = name_actions(action_names, agent.config.nb_actions)
    with drawing(out, 10, 4) as picture:
        observations = []
        for episode in range(_NB_EPISODES):
            windows = play(agent, env, seed + episode, _MAX_EPISODE_STEPS)
            observations += [window[-1] for window in windows]
        visited = _as_vectors(observations)
        entries = _checked_axes(axes, visited.shape[1])
        dots = visited[:, entries]
        x_limits, y_limits = _limits_around(dots) if limits is None else _checked_limits(limits)

        x_values = np.linspace(x_limits[0], x_limits[1], _NB_POINTS)
        y_values = np.linspace(y_limits[0], y_limits[1], _NB_POINTS)
        x, y = np.meshgrid(x_values, y_values, indexing="ij")
        states = np.tile(np.median(visited, axis=0), (x.size, 1))
        states[:, entries] = np.stack([x.ravel(), y.ravel()], axis=1)
        windows = [[state] * agent.config.window_length for state in states]
        q_values = q_values_of(agent, windows).reshape(*x.shape, -1)

        panels = picture.figure.subplots(1, 2, sharey=True)
        draw_maps(panels, x, y, q_values, "Learned", names, action_colours(len(names)))
        x_name, y_name = axis_names or [f"observation[{entry}]" for entry in entries]
        for panel in panels:
            panel.plot(dots[:, 0], dots[:, 1], "k.", markersize=1.5, alpha=0.4)
            panel.set(xlabel=x_name, xlim=x_limits, ylim=y_limits)
        panels[0].set_ylabel(y_name)
    return picture


def draw_maps(
    panels: Sequence[Axes],
    x: np.ndarray,
    y: np.ndarray,
    q_values: np.ndarray,
    adjective: str,
    names: list[str],
    colours: np.ndarray,
) -> None:
    """The value in one panel and the policy in another. `q_values` is (*x.shape, actions)."""
    value_panel, policy_panel = panels
    figure = value_panel.figure
    value_mesh = value_panel.pcolormesh(x, y, q_values.max(axis=-1), rasterized=True)
    figure.colorbar(value_mesh)
    value_panel.set_title(f"{adjective} value: the best Q-value")
    policy_mesh = policy_panel.pcolormesh(
        x,
        y,
        q_values.argmax(axis=-1),
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(names) - 0.5,
        rasterized=True,
    )
    figure.colorbar(policy_mesh).set_ticks(range(len(names)), labels=names)
    policy_panel.set_title(f"{adjective} policy: the best action")


def _as_vectors(observations: list) -> np.ndarray:
    vectors = np.array(observations)
    if vectors.ndim != 2 or vectors.shape[1] < 2 or vectors.dtype.kind not in "iuf":
        raise ValueError("value_map needs observations that are vectors of two or more numbers.")
    return vectors


def _checked_axes(axes: Sequence[int], nb_entries: int) -> list[int]:
    entries = [Whole(0, nb_entries - 1)("Each of axes", axis) for axis in axes]
    if len(entries) != 2 or entries[0] == entries[1]:
        raise ValueError(f"axes must be two different entries of the observation; got {axes!r}.")
    return entries


def _checked_limits(limits: Sequence[Sequence[float]]) -> np.ndarray:
    if np.shape(limits) != (2, 2) or not (np.diff(limits) > 0).all():
        raise ValueError(f"limits must be [(x low, x high), (y low, y high)]; got {limits!r}.")
    return np.array(limits, float)


def _limits_around(dots: np.ndarray) -> np.ndarray:
    """A (low, high) for each axis, with a margin of a quarter of the dots' spread."""
    spread = np.ptp(dots, axis=0)
    margin = np.where(spread > 0, spread / 4, 1)
    return np.stack([dots.min(axis=0) - margin, dots.max(axis=0) + margin], axis=1)
