"""Scores to compare with: a random policy on each env, and the optimum of Pendulum and Taxi.

Pendulum's optimum comes from finite-horizon value iteration on a grid, over the five torques. Its
policy is then played in the real env, so the figure is a score that can be reached.
"""

import gymnasium as gym
import numpy as np

from rainbow_keras.envs.pendulum import TORQUES
from rainbow_keras.experiments.references import SCORES, TEST_SEED

SEEDS = range(TEST_SEED, TEST_SEED + 100)
HORIZON, NB_ANGLES, NB_SPEEDS, MAX_SPEED = 200, 400, 321, 8.0


def random_score(env_id: str) -> float:
    env, rng, total = gym.make(env_id), np.random.default_rng(0), 0.0
    pendulum = env_id == "Pendulum-v1"
    actions = [[torque] for torque in TORQUES] if pendulum else range(env.action_space.n)  # type: ignore[attr-defined]
    for seed in SEEDS:
        env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, _ = env.step(actions[rng.integers(len(actions))])
            total += float(reward)
    return total / len(SEEDS)


def action_values(angle: np.ndarray, speed: np.ndarray, next_values: np.ndarray) -> np.ndarray:
    """Each torque's reward plus the value it leads to, interpolated. Torques are the first axis."""
    torque = np.reshape(TORQUES, (-1,) + (1,) * np.ndim(angle))
    cost = angle**2 + 0.1 * speed**2 + 0.001 * torque**2
    speed = np.clip(speed + (15 * np.sin(angle) + 3 * torque) * 0.05, -MAX_SPEED, MAX_SPEED)
    row = (angle + speed * 0.05 + np.pi) / (2 * np.pi) * NB_ANGLES
    column = (speed + MAX_SPEED) / (2 * MAX_SPEED) * (NB_SPEEDS - 1)
    i, j = np.floor(row).astype(int), np.minimum(column.astype(int), NB_SPEEDS - 2)
    value = sum(
        (1 - abs(row - a)) * (1 - abs(column - b)) * next_values[a % NB_ANGLES, b]
        for a in (i, i + 1)
        for b in (j, j + 1)
    )
    return value - cost


def pendulum_optimum() -> float:
    angles = np.linspace(-np.pi, np.pi, NB_ANGLES, endpoint=False)
    angle, speed = np.meshgrid(angles, np.linspace(-MAX_SPEED, MAX_SPEED, NB_SPEEDS), indexing="ij")
    values = [np.zeros_like(angle)]  # by the number of steps left
    for _ in range(HORIZON - 1):
        values.append(action_values(angle, speed, values[-1]).max(axis=0))

    env, total = gym.make("Pendulum-v1"), 0.0
    for seed in SEEDS:
        (cos, sin, velocity), _ = env.reset(seed=seed)
        for next_values in reversed(values):
            best = action_values(np.arctan2(sin, cos), velocity, next_values).argmax()
            (cos, sin, velocity), reward, *_ = env.step([TORQUES[best]])
            total += float(reward)
    return total / len(SEEDS)


def taxi_optimum() -> float:
    env = gym.make("Taxi-v4")
    moves = env.get_wrapper_attr("P")  # by state and action: [(chance, state, reward, ends)]
    values = np.zeros(len(moves))
    for _ in range(HORIZON):
        outcomes = [[move for (move,) in moves[state].values()] for state in range(len(moves))]
        values = np.array(
            [max(r + (not ends) * values[s] for _, s, r, ends in each) for each in outcomes]
        )
    return float(np.mean([values[env.reset(seed=seed)[0]] for seed in SEEDS]))


if __name__ == "__main__":
    for name in (*SCORES, "MountainCar-v0", "LunarLander-v3"):
        print(f"{name}, random policy: {random_score(name):.1f}")
    print(f"Taxi-v4, optimum: {taxi_optimum():.2f}")
    print(f"Pendulum-v1, optimum: {pendulum_optimum():.1f}")
