"""A Pendulum agent's value and policy, above those of the true optimum."""

import matplotlib as mpl
import numpy as np

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.envs import pendulum_optimum
from rainbow_keras.envs.pendulum import REWARD_SCALE, TORQUES, PendulumProcessorForDQN
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike
from rainbow_keras.pictures.maps import draw_maps
from rainbow_keras.pictures.watching import Window, q_values_of


def pendulum_map(agent: RainbowAgent, out: PathLike) -> Picture:
    """Draws a Pendulum agent's value and policy above the true optimum's, in the env's rewards.

    Args:
        agent: an agent that picks one of five torques at each step, from vectors or from images.
        out: the file to write, a .png or an .svg.
    """
    config = agent.config
    if config.nb_actions != len(TORQUES) or config.action_interval != 1 or config.gamma == 1:
        raise ValueError(
            "pendulum_map is for an agent that picks one of Pendulum's five torques at each step, "
            "with a gamma below 1. For others, use value_map."
        )
    with drawing(out, 10, 7) as picture:
        # Value iteration needs a fine grid to be accurate. Every other point is enough to draw.
        fine_angles, fine_speeds = pendulum_optimum.grid(120, 101)
        fine_q_values = pendulum_optimum.best_q_values(fine_angles, fine_speeds, config.gamma)
        angles = fine_angles[::2, ::2]
        speeds = fine_speeds[::2, ::2]
        true_q_values = np.moveaxis(fine_q_values, 0, -1)[::2, ::2]
        learned_q_values = _learned_q_values(agent, angles, speeds)

        above, below = picture.figure.subplots(2, 2, sharex=True, sharey=True)
        names = [f"torque {torque:+g}" for torque in TORQUES]
        colours = mpl.colormaps["coolwarm"].resampled(len(names))(range(len(names)))
        draw_maps(above, angles, speeds, learned_q_values, "Learned", names, colours)
        draw_maps(below, angles, speeds, true_q_values, "True", names, colours)
        above[0].set_ylabel("velocity")
        below[0].set_ylabel("velocity")
        for panel in below:
            panel.set_xlabel("angle (0 is upright)")
    return picture


def _learned_q_values(agent: RainbowAgent, angles: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """The agent's Q-values on the grid, in the env's own rewards."""
    rows = []
    # One row at a time, since the drawings for the whole grid would take much RAM.
    for row_angles, row_speeds in zip(angles, speeds, strict=True):
        points = zip(row_angles, row_speeds, strict=True)
        windows = [_window_at(agent, angle, speed) for angle, speed in points]
        rows.append(q_values_of(agent, windows))
    q_values = np.stack(rows)
    if isinstance(agent.processor, PendulumProcessorForDQN):
        # It pays 1 + reward / REWARD_SCALE at each step, and the ones sum to 1 / (1 - gamma).
        return REWARD_SCALE * (q_values - 1 / (1 - agent.config.gamma))
    return q_values


def _window_at(agent: RainbowAgent, angle: float, speed: float) -> Window:
    """What the agent sees of a pendulum that has swung to this angle at a steady speed."""
    seconds_ago = np.arange(agent.config.window_length)[::-1] * pendulum_optimum.SECONDS_PER_STEP
    angles = angle - speed * seconds_ago
    observations = np.array([[np.cos(each), np.sin(each), speed] for each in angles], np.float32)
    if agent.processor is None:
        return list(observations)
    return [agent.processor.process_observation(each) for each in observations]
