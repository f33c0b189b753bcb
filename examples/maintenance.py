"""Learning from a table: when to service a machine, from the log of a rule that works tolerably."""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

from rainbow_keras import Dataset, RainbowAgent

WEEKS = 100
JOBS = ("wait", "service", "replace", "overhaul")
JOB_COSTS = {"wait": 0, "service": 15, "replace": 80, "overhaul": 150}
BREAKDOWN_COST = 200
COOL = 60  # the temperature of a machine without wear
HOTTEST = 100


class Machine(gym.Env):
    """It stands in for the real world: it makes the log, and later shows the true result.

    A machine runs hotter as it wears, and an old one wears faster. All rewards are costs.
    """

    observation_space = gym.spaces.Box(0, np.inf, (2,))  # the temperature, and the age in weeks
    action_space = gym.spaces.Discrete(len(JOBS))

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.week = 0
        self.age = int(self.np_random.integers(40))
        self.wear = self.np_random.uniform(0, 0.4)
        return self._observe(), {}

    def step(self, action: int | str) -> tuple[np.ndarray, float, bool, bool, dict]:
        job = action if isinstance(action, str) else JOBS[action]
        if job == "service":
            self.wear *= 0.3
        elif job == "overhaul":
            self.wear = 0.0
        elif job == "replace":
            self.wear = 0.0
            self.age = 0
        cost = JOB_COSTS[job] + 2 + 10 * self.wear
        if self.np_random.random() < 0.2 * self.wear**3:
            cost += BREAKDOWN_COST
            self.wear *= 0.3
        self.wear = min(1.0, self.wear + (0.02 + 0.001 * self.age) * self.np_random.gamma(4, 0.25))
        self.age += 1
        self.week += 1
        return self._observe(), -cost, False, self.week == WEEKS, {}

    def _observe(self) -> np.ndarray:
        return np.array([round(COOL + (HOTTEST - COOL) * self.wear, 1), self.age], np.float32)


def rule(observation: np.ndarray) -> str:
    """What the workshop has always done. It has never tried an overhaul."""
    temperature, age = observation
    if age >= 60:
        return "replace"
    return "service" if temperature >= 90 else "wait"


def keep_a_log(nb_machines: int, seed: int) -> pd.DataFrame:
    """A row for each machine and week. One time in twenty, a mechanic services it regardless."""
    rng = np.random.default_rng(seed)
    machine = Machine()
    rows = []
    for number in range(nb_machines):
        observation, _ = machine.reset(seed=int(rng.integers(2**31)))
        for week in range(WEEKS):
            job = "service" if rng.random() < 0.05 else rule(observation)
            temperature, age = observation
            observation, profit, *_ = machine.step(job)
            rows.append([f"M{number}", week, temperature, int(age), job, round(profit, 2)])
    return pd.DataFrame(rows, columns=["machine", "week", "temperature", "age", "job", "profit"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=250)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/maintenance"), help="a folder")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    log = options.out / "log.csv"
    keep_a_log(options.machines, options.seed).to_csv(log, index=False)

    # With a log of your own, you would start here.
    data = Dataset.from_table(
        log, observation=["temperature", "age"], action="job", reward="profit", episode="machine"
    )
    agent = RainbowAgent.for_dataset(data, seed=options.seed)
    agent.fit(data)
    estimate = agent.estimate(data)
    print(estimate)
    print(f"The picture is {estimate.plot(options.out / 'departures.png')}")
    print("At 80 degrees and 12 weeks:", agent.act({"temperature": 80, "age": 12}))

    # Only a simulator can show whether the estimate was right.
    test = agent.test(Machine(), 500, visualize=False, verbose=0, seed=1_000)
    print(f"The truth: {np.mean(test.history['episode_score']) / WEEKS:.2f} per step")


if __name__ == "__main__":
    main()
