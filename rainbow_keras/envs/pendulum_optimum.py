"""The best that five torques can do on Pendulum, by value iteration over angles and speeds."""

import numpy as np

from rainbow_keras.envs.pendulum import TORQUES

MAX_SPEED = 8.0
SECONDS_PER_STEP = 0.05


def grid(nb_angles: int, nb_speeds: int) -> list[np.ndarray]:
    """Each point's angle, where 0 is upright, and its speed."""
    angles = np.linspace(-np.pi, np.pi, nb_angles, endpoint=False)
    return list(np.meshgrid(angles, np.linspace(-MAX_SPEED, MAX_SPEED, nb_speeds), indexing="ij"))


def action_values(angle: np.ndarray, speed: np.ndarray, next_values: np.ndarray) -> np.ndarray:
    """Each torque's reward plus the value it leads to, interpolated. Torques are the first axis."""
    nb_angles, nb_speeds = next_values.shape
    torque = np.reshape(TORQUES, (-1,) + (1,) * np.ndim(angle))
    cost = angle**2 + 0.1 * speed**2 + 0.001 * torque**2
    speed = speed + (15 * np.sin(angle) + 3 * torque) * SECONDS_PER_STEP
    speed = np.clip(speed, -MAX_SPEED, MAX_SPEED)
    row = (angle + speed * SECONDS_PER_STEP + np.pi) / (2 * np.pi) * nb_angles
    column = (speed + MAX_SPEED) / (2 * MAX_SPEED) * (nb_speeds - 1)
    i, j = np.floor(row).astype(int), np.minimum(column.astype(int), nb_speeds - 2)
    value = sum(
        (1 - abs(row - a)) * (1 - abs(column - b)) * next_values[a % nb_angles, b]
        for a in (i, i + 1)
        for b in (j, j + 1)
    )
    return value - cost


def best_q_values(angle: np.ndarray, speed: np.ndarray, gamma: float) -> np.ndarray:
    """The true Q-values on a `grid`, in the env's own rewards."""
    q_values = np.zeros((1, *angle.shape))
    for _ in range(200):  # by then the pendulum stands from any start, and that costs nothing
        q_values = action_values(angle, speed, gamma * q_values.max(axis=0))
    return q_values
