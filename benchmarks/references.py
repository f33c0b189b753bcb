"""Scores to compare with: a random policy on each env, and the optimum of Pendulum and Taxi.

Pendulum's optimum comes from finite-horizon value iteration on a grid, over the five torques. Its
policy is then played in the real env, so the figure is a score that can be reached.
"""

import gymnasium as gym
import numpy as np

from rainbow_keras.envs.pendulum import TORQUES
from rainbow_keras.envs.pendulum_optimum import action_values, grid
from rainbow_keras.experiments.references import SCORES, TEST_SEED

SEEDS = range(TEST_SEED, TEST_SEED + 100)
HORIZON = 200  # steps
NB_ANGLES = 400
NB_SPEEDS = 321


def random_score(env_id: str) -> float:
    env = gym.make(env_id)
    rng = np.random.default_rng(0)
    total = 0.0
    pendulum = env_id == "Pendulum-v1"
    actions = [[torque] for torque in TORQUES] if pendulum else range(env.action_space.n)  # type: ignore[attr-defined]
    for seed in SEEDS:
        env.reset(seed=seed)
        is_over = False
        while not is_over:
            _, reward, terminated, truncated, _ = env.step(actions[rng.integers(len(actions))])
            is_over = terminated or truncated
            total += float(reward)
    return total / len(SEEDS)


def pendulum_optimum() -> float:
    angle, speed = grid(NB_ANGLES, NB_SPEEDS)
    values = [np.zeros_like(angle)]  # by the number of steps left
    for _ in range(HORIZON - 1):
        values.append(action_values(angle, speed, values[-1]).max(axis=0))

    env = gym.make("Pendulum-v1")
    total = 0.0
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
        next_values = values.copy()
        for state, by_action in moves.items():
            q_values = []
            for outcomes in by_action.values():
                _, next_state, reward, ends = outcomes[0]  # Taxi has no chance, so there is one
                q_values.append(reward if ends else reward + next_values[next_state])
            values[state] = max(q_values)
    return float(np.mean([values[env.reset(seed=seed)[0]] for seed in SEEDS]))


if __name__ == "__main__":
    for name in (*SCORES, "MountainCar-v0", "LunarLander-v3"):
        print(f"{name}, random policy: {random_score(name):.1f}")
    print(f"Taxi-v4, optimum: {taxi_optimum():.2f}")
    print(f"Pendulum-v1, optimum: {pendulum_optimum():.1f}")
