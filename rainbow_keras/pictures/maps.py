"""The value and the policy over a plane of states."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.checks import Whole
from rainbow_keras.envs import pendulum_optimum
from rainbow_keras.envs.pendulum import TORQUES, PendulumProcessorForDQN
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.actions import action_colours, name_actions
from rainbow_keras.pictures.watching import play, q_values_of

_POINTS = 64  # along each side
_EPISODES, _EPISODE_STEPS = 5, 500


def value_map(
    agent: RainbowAgent,
    env: Any,
    out: PathLike,
    *,
    axes: Sequence[int] = (0, 1),
    limits: Sequence[Sequence[float]] | None = None,
    axis_names: Sequence[str] | None = None,
    action_names: Sequence[Any] | None = None,
    seed: int = 1000,
) -> Picture:
    """The best Q-value and its action, as two entries of the observation vary.

    The other entries stay at their median over five test episodes, whose states are the dots.
    """
    names = name_actions(action_names, agent.config.nb_actions)
    with drawing(out, 10, 4) as picture:
        episodes = (play(agent, env, seed + i, _EPISODE_STEPS) for i in range(_EPISODES))
        seen = np.array([window[-1] for episode in episodes for window in episode])
        shown = _two_axes(axes, seen)
        sides = _limits(limits, seen[:, shown])
        xs, ys = np.linspace(sides[:, 0], sides[:, 1], _POINTS).T
        x, y = np.meshgrid(xs, ys, indexing="ij")
        states = np.tile(np.median(seen, axis=0), (x.size, 1))
        states[:, shown] = np.stack([x.ravel(), y.ravel()], axis=1)
        windows = np.repeat(states[:, None], agent.config.window_length, axis=1)
        q_values = q_values_of(agent, list(windows)).reshape(*x.shape, -1)

        panels = picture.figure.subplots(1, 2, sharey=True)
        _draw_maps(panels, x, y, q_values, "Learned", names, action_colours(len(names)))
        x_name, y_name = axis_names or [f"observation[{axis}]" for axis in shown]
        for panel in panels:
            panel.plot(*seen[:, shown].T, "k.", markersize=1.5, alpha=0.4)
            panel.set(xlabel=x_name, xlim=sides[0], ylim=sides[1])
        panels[0].set_ylabel(y_name)
    return picture


def pendulum_map(agent: RainbowAgent, out: PathLike) -> Picture:
    """A Pendulum agent's value and policy beside the true optimum's, in the env's own rewards."""
    config, processor = agent.config, agent.processor or NO_PROCESSOR
    if config.nb_actions != len(TORQUES) or config.action_interval != 1 or config.gamma == 1:
        raise ValueError(
            "pendulum_map is for an agent that picks one of Pendulum's five torques at each step, "
            "with a gamma below 1. For others, use value_map."
        )
    with drawing(out, 10, 7) as picture:
        angle, speed = pendulum_optimum.grid(120, 101)
        best = np.moveaxis(pendulum_optimum.best_q_values(angle, speed, config.gamma), 0, -1)
        angle, speed, best = (each[::2, ::2] for each in (angle, speed, best))
        ages = np.arange(config.window_length)[::-1] * pendulum_optimum.SECONDS_PER_STEP

        def window(now: float, velocity: float) -> list[Any]:
            frames = [[np.cos(then), np.sin(then), velocity] for then in now - velocity * ages]
            return list(map(processor.process_observation, np.array(frames, np.float32)))

        rows = (list(map(window, *row)) for row in zip(angle, speed, strict=True))
        learned = np.stack([q_values_of(agent, row) for row in rows])
        if isinstance(processor, PendulumProcessorForDQN):  # it pays 1 + reward / 11 at each step
            learned = 11 * (learned - 1 / (1 - config.gamma))

        panels = picture.figure.subplots(2, 2, sharex=True, sharey=True)
        names = [f"torque {torque:+g}" for torque in TORQUES]
        colours = mpl.colormaps["coolwarm"].resampled(len(names))(range(len(names)))
        for row, whose, q_values in zip(panels, ("Learned", "True"), (learned, best), strict=True):
            _draw_maps(row, angle, speed, q_values, whose, names, colours)
            row[0].set_ylabel("velocity")
        for panel in panels[1]:
            panel.set_xlabel("angle (0 is upright)")
    return picture


def _two_axes(axes: Sequence[int], seen: np.ndarray) -> list[int]:
    if seen.ndim != 2 or seen.shape[1] < 2 or seen.dtype.kind not in "iuf":
        raise ValueError("value_map needs observations that are vectors of two or more numbers.")
    shown = [Whole(0, seen.shape[1] - 1)("Each of axes", axis) for axis in axes]
    if len(shown) != 2 or shown[0] == shown[1]:
        raise ValueError(f"axes must be two different entries of the observation; got {axes!r}.")
    return shown


def _limits(limits: Any, seen: np.ndarray) -> np.ndarray:
    if limits is None:
        margin = np.where(np.ptp(seen, axis=0), np.ptp(seen, axis=0) / 4, 1)
        return np.stack([seen.min(axis=0) - margin, seen.max(axis=0) + margin], axis=1)
    if np.shape(limits) != (2, 2) or not (np.diff(limits) > 0).all():
        raise ValueError(f"limits must be [(x low, x high), (y low, y high)]; got {limits!r}.")
    return np.array(limits, float)


def _draw_maps(
    panels: Any, x: Any, y: Any, q_values: Any, whose: str, names: list[str], colours: Any
) -> None:
    value, policy = panels
    value.figure.colorbar(value.pcolormesh(x, y, q_values.max(axis=-1), rasterized=True))
    value.set_title(f"{whose} value: the best Q-value")
    look = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(names) - 0.5}
    mesh = policy.pcolormesh(x, y, q_values.argmax(axis=-1), rasterized=True, **look)
    policy.figure.colorbar(mesh).set_ticks(range(len(names)), labels=names)
    policy.set_title(f"{whose} policy: the best action")
