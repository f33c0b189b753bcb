"""Deep exploration and hindsight replay, on rare and on usual rewards. Run it again to go on."""

import argparse
import importlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
import result_lines
from small_tasks import TEST_SEED

from rainbow_keras import RainbowAgent, make_env
from rainbow_keras.type_aliases import Json

rare_rewards = importlib.import_module("rare_rewards")  # small_tasks has put examples/ on the path

NB_PARTS = 10  # of the training curve
DEEP: Json = {"enable_deep_exploration": True}


class NoisyTelevision(gym.ObservationWrapper):
    """Adds ten entries of pure noise. It plays along Deep Sea's left edge, away from the reward."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        size = 10 + gym.spaces.flatdim(env.observation_space)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,))

    def observation(self, observation: np.ndarray) -> np.ndarray:
        noise = self.np_random.normal(size=10) * observation[:, 0].any()
        return np.append(observation, noise).astype(np.float32)


class Task(NamedTuple):
    make: Callable[[int], gym.Env]  # from the run's seed
    steps: int
    changes: Json = DEEP


def registered(name: str) -> Callable[[int], gym.Env]:
    return lambda seed: make_env(name)


GRID = DEEP | {"leave_out": "mission"}
TASKS = {
    "DeepSea-20": Task(partial(rare_rewards.DeepSea, 20), 100_000),
    "DeepSea-30": Task(partial(rare_rewards.DeepSea, 30), 300_000),
    "DeepSea-10-noisy": Task(lambda seed: NoisyTelevision(rare_rewards.DeepSea(10, seed)), 30_000),
    "DoorKey-8x8": Task(registered("minigrid:MiniGrid-DoorKey-8x8-v0"), 500_000, GRID),
    "Bits-15": Task(lambda seed: rare_rewards.BitFlipping(15), 150_000, {}),
    "CartPole": Task(registered("CartPole-v1"), 150_000),
    "Acrobot": Task(registered("Acrobot-v1"), 150_000),
    "LunarLander": Task(registered("LunarLander-v3"), 150_000),
    "CartPole-switch-off": Task(registered("CartPole-v1"), 150_000, {}),
    "Acrobot-switch-off": Task(registered("Acrobot-v1"), 150_000, {}),
    "LunarLander-switch-off": Task(registered("LunarLander-v3"), 150_000, {}),
}
AIMS = {
    "DeepSea-50": Task(partial(rare_rewards.DeepSea, 50), 500_000),
    "DoorKey-8x8-briefly": TASKS["DoorKey-8x8"]._replace(steps=125_000),
    "MultiRoom": Task(registered("minigrid:MiniGrid-MultiRoom-N4-S5-v1"), 500_000, GRID),
    "Bits-30": Task(lambda seed: rare_rewards.BitFlipping(30), 500_000, {}),
}


def run(task: Task, seed: int) -> Json:
    start = time.process_time()
    env = task.make(seed)
    agent = RainbowAgent.for_env(env, seed=seed, **task.changes)
    history = agent.fit(env, task.steps, verbose=0).history
    seconds = time.process_time() - start
    test = agent.test(env, 100, visualize=False, verbose=0, seed=TEST_SEED).history
    per_step = np.repeat(history["episode_score"], history["nb_episode_steps"])
    scores = np.array(test["episode_score"])
    if isinstance(env, rare_rewards.BitFlipping):  # the share of the tests that reach their goal
        scores = scores > -np.array(test["nb_episode_steps"])
    curve = [round(part.mean(), 3) for part in np.array_split(per_step, NB_PARTS)]
    return {"steps": task.steps, "score": scores.mean(), "cpu_seconds": seconds, "curve": curve}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS | AIMS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[20, 21, 22])
    parser.add_argument("--out", type=Path, default=Path("runs/exploring"))
    options = parser.parse_args()
    path = options.out / "runs.jsonl"
    for name in options.tasks:
        for seed in options.seeds:
            task = (TASKS | AIMS)[name]
            result_lines.once(path, {"task": name, "seed": seed}, partial(run, task, seed))
    runs = pd.DataFrame(result_lines.read(path))
    print(runs.pivot_table(["score", "cpu_seconds"], "task", "seed", sort=False).round(2))


if __name__ == "__main__":
    main()
