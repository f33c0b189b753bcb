"""Stable-Baselines3's DQN with RL Baselines3 Zoo's tuned settings, under our test protocol.

It runs in the peers' environment. Runs that are in the output's runs.jsonl already are skipped.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import DQN

# From the Zoo's hyperparams/dqn.yml. Every task has two hidden layers of 256.
NAMES = (
    *("learning_rate", "batch_size", "buffer_size", "learning_starts", "gamma"),
    *("target_update_interval", "train_freq", "gradient_steps"),
    *("exploration_fraction", "exploration_final_eps"),
)
TASKS: dict[str, tuple[int, tuple]] = {  # steps and settings
    "CartPole-v1": (50_000, (2.3e-3, 64, 100_000, 1_000, 0.99, 10, 256, 128, 0.16, 0.04)),
    "Acrobot-v1": (100_000, (6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1)),
    "MountainCar-v0": (120_000, (4e-3, 128, 10_000, 1_000, 0.98, 600, 16, 8, 0.2, 0.07)),
    "LunarLander-v3": (100_000, (6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1)),
}
TEST_SEEDS = range(1_000, 1_100)


def play(model: DQN, env: gym.Env, seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    score = 0.0
    ended = False
    while not ended:
        action, _ = model.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _ = env.step(int(action))
        score += float(reward)
        ended = terminated or truncated
    return score


def run(task: str, seed: int, steps: int, timed: bool) -> dict[str, object]:
    settings = dict(zip(NAMES, TASKS[task][1], strict=True))
    start = time.process_time()
    model = DQN("MlpPolicy", task, policy_kwargs={"net_arch": [256, 256]}, seed=seed, **settings)
    model.learn(steps)
    seconds = round(time.process_time() - start) if timed else None
    env = gym.make(task)
    score = statistics.fmean(play(model, env, each) for each in TEST_SEEDS)
    return {"task": task, "seed": seed, "steps": steps, "score": score, "cpu_seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--steps", type=int, help="in place of the number that the Zoo tuned for")
    parser.add_argument("--timed", action="store_true", help="record CPU time")
    parser.add_argument("--out", type=Path, default=Path("runs/zoo"))
    options = parser.parse_args()
    torch.set_num_threads(1)
    options.out.mkdir(parents=True, exist_ok=True)
    table = options.out / "runs.jsonl"
    table.touch()
    results = map(json.loads, table.read_text().splitlines())
    done = {(result["task"], result["seed"], result["steps"]) for result in results}
    for seed in options.seeds:
        for task in options.tasks:
            steps = options.steps or TASKS[task][0]
            if (task, seed, steps) not in done:
                line = json.dumps(run(task, seed, steps, options.timed))
                with table.open("a") as file:
                    print(line, file=file)
                print(line, flush=True)


if __name__ == "__main__":
    main()
