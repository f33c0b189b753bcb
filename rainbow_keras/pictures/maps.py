"""The value and the policy over a plane of states."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import ListedColormap, Normalize

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs.spaces import Env
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.watching import Window, legal_q_values, play
from rainbow_keras.type_aliases import Observation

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
    Only an env knows which actions are legal in a state. So if its action mask changes during
    those episodes, just their states are coloured.

    Args:
        agent: an agent whose observations are vectors, or dicts of one and an `action_mask`.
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
        episodes = [play(agent, env, seed + i, _MAX_EPISODE_STEPS) for i in range(_NB_EPISODES)]
        windows = [window for episode in episodes for window in episode.windows]
        legal = np.concatenate([episode.legal for episode in episodes])
        visited = _as_vectors([window[-1] for window in windows])
        entries = _checked_axes(axes, visited.shape[1])
        dots = visited[:, entries]
        x_limits, y_limits = _limits_around(dots) if limits is None else _checked_limits(limits)

        panels = picture.figure.subplots(1, 2, sharey=True)
        colours = action_colours(len(names))
        if (legal == legal[0]).all():
            x_values = np.linspace(x_limits[0], x_limits[1], _NB_POINTS)
            y_values = np.linspace(y_limits[0], y_limits[1], _NB_POINTS)
            x, y = np.meshgrid(x_values, y_values, indexing="ij")
            vectors = np.tile(np.median(visited, axis=0), (x.size, 1))
            vectors[:, entries] = np.stack([x.ravel(), y.ravel()], axis=1)
            grid_windows = [_window_like(windows[0], vector) for vector in vectors]
            q_values = legal_q_values(agent, grid_windows, legal[0]).reshape(*x.shape, -1)
            draw_maps(panels, x, y, q_values, "Learned", names, colours)
            for panel in panels:
                panel.plot(dots[:, 0], dots[:, 1], "k.", markersize=1.5, alpha=0.4)
        else:
            q_values = legal_q_values(agent, windows, legal)
            draw_maps(panels, dots[:, 0], dots[:, 1], q_values, "Learned", names, colours)
        x_name, y_name = axis_names or [f"observation[{entry}]" for entry in entries]
        for panel in panels:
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
    """The value in one panel and the policy in another, on a grid or at single points.

    `q_values` is (*x.shape, actions), with NaN for illegal actions.
    """
    value_panel, policy_panel = panels
    figure = value_panel.figure
    values = _colour_in(value_panel, x, y, np.nanmax(q_values, axis=-1))
    figure.colorbar(values)
    value_panel.set_title(f"{adjective} value: the best Q-value")
    policy = _colour_in(policy_panel, x, y, np.nanargmax(q_values, axis=-1))
    policy.set_cmap(ListedColormap(colours))
    policy.set_norm(Normalize(-0.5, len(names) - 0.5))
    figure.colorbar(policy).set_ticks(range(len(names)), labels=names)
    policy_panel.set_title(f"{adjective} policy: the best action")


def _colour_in(panel: Axes, x: np.ndarray, y: np.ndarray, values: np.ndarray) -> Collection:
    if x.ndim == 1:
        return panel.scatter(x, y, c=values, s=20)
    return panel.pcolormesh(x, y, values, rasterized=True)


def _key_of_vector(observation: Observation) -> str | None:
    """The other key of a dict that has two, of which one is "action_mask"."""
    if isinstance(observation, dict) and len(observation) == 2 and "action_mask" in observation:
        return next(key for key in observation if key != "action_mask")
    return None


def _as_vectors(observations: list[Observation]) -> np.ndarray:
    key = _key_of_vector(observations[0])
    if key is not None:
        observations = [observation[key] for observation in observations]
    vectors = np.array(observations)
    if vectors.ndim != 2 or vectors.shape[1] < 2 or vectors.dtype.kind not in "iuf":
        raise ValueError("value_map needs observations that are vectors of two or more numbers.")
    return vectors


def _window_like(example: Window, vector: np.ndarray) -> Window:
    """A window that repeats one vector, in the form of the example's observations."""
    key = _key_of_vector(example[-1])
    observation = vector if key is None else example[-1] | {key: vector}
    return [observation] * len(example)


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
