"""The best that five torques can do on Pendulum, by value iteration over angles and speeds."""

import numpy as np

from rainbow_keras.envs.pendulum import TORQUES

MAX_SPEED = 8.0
SECONDS_PER_STEP = 0.05
# Within this many steps the pendulum stands from any start, and standing costs nothing.
_NB_ITERATIONS = 200


def grid(nb_angles: int, nb_speeds: int) -> list[np.ndarray]:
    """Each point's angle, where 0 is upright, and its speed."""
    angles = np.linspace(-np.pi, np.pi, nb_angles, endpoint=False)
    speeds = np.linspace(-MAX_SPEED, MAX_SPEED, nb_speeds)
    return list(np.meshgrid(angles, speeds, indexing="ij"))


def action_values(angle: np.ndarray, speed: np.ndarray, next_values: np.ndarray) -> np.ndarray:
    """Each torque's reward plus the value of the state it leads to. Torques are the first axis.

    `next_values` holds a value for each point of a `grid`. The physics are Pendulum-v1's.
    """
    torque = np.reshape(TORQUES, (-1,) + (1,) * np.ndim(angle))
    cost = angle**2 + 0.1 * speed**2 + 0.001 * torque**2
    acceleration = 15 * np.sin(angle) + 3 * torque
    next_speed = np.clip(speed + acceleration * SECONDS_PER_STEP, -MAX_SPEED, MAX_SPEED)
    next_angle = angle + next_speed * SECONDS_PER_STEP
    return _interpolate(next_values, next_angle, next_speed) - cost


def best_q_values(angle: np.ndarray, speed: np.ndarray, gamma: float) -> np.ndarray:
    """The true Q-values on a `grid`, in the env's own rewards."""
    q_values = np.zeros((1, *angle.shape))
    for _ in range(_NB_ITERATIONS):
        q_values = action_values(angle, speed, gamma * q_values.max(axis=0))
    return q_values


def _interpolate(values: np.ndarray, angle: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Bilinear interpolation between the four nearest points of the grid. Angles wrap around."""
    nb_angles, nb_speeds = values.shape
    row = (angle + np.pi) / (2 * np.pi) * nb_angles
    column = (speed + MAX_SPEED) / (2 * MAX_SPEED) * (nb_speeds - 1)
    first_row = np.floor(row).astype(int)
    first_column = np.minimum(column.astype(int), nb_speeds - 2)
    total = np.zeros(row.shape)
    for near_row in (first_row, first_row + 1):
        for near_column in (first_column, first_column + 1):
            weight = (1 - abs(row - near_row)) * (1 - abs(column - near_column))
            total += weight * values[near_row % nb_angles, near_column]
    return total
