"""Resident memory and speed over a million steps of CartPole, with `for_env`'s defaults.

The memory holds 100,000 transitions, so it is full from the first reading on.
"""

import argparse
import time

from resident import data_bytes

from rainbow_keras import RainbowAgent, make_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--envs", type=int, default=1)
parser.add_argument("--train-interval", type=int, default=4)
options = parser.parse_args()
env = make_env("CartPole-v1", options.envs)
agent = RainbowAgent.for_env(env, seed=0, train_interval=options.train_interval)

readings = []
for _ in range(10):
    start = time.perf_counter()
    agent.fit(env, 100_000, verbose=0)
    speed = 100_000 / (time.perf_counter() - start)
    readings.append(data_bytes())
    print(f"step {agent.step:>9,}: {readings[-1] / 1e6:.1f} MB, {speed:.0f} steps/s", flush=True)
print(f"Growth: {readings[-1] / readings[0] - 1:.2%}")
