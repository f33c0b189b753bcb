"""Ape-X: many processes play a slow env, and one agent learns from them all.

It needs Ray: pip install ".[ray]"
"""

import argparse
import time
from typing import Any

import gymnasium as gym

from rainbow_keras import experiments


class SlowCartPole(gym.Wrapper):
    """Stands in for a simulator that takes 10 ms to answer."""

    def __init__(self) -> None:
        super().__init__(gym.make("CartPole-v1"))

    def step(self, action: int) -> Any:
        time.sleep(0.01)
        return super().step(action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=8)
    parser.add_argument("--ray", metavar="ADDRESS", help="a cluster; default: a private Ray")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="runs/slow_simulator")
    options = vars(parser.parse_args())

    # Each actor calls SlowCartPole() in its own process.
    summary = experiments.train(
        "rainbow", env=SlowCartPole, test_episodes=3, overwrite=True, **options
    )
    print(f"Test score: {summary['test']['mean']:.1f}")


if __name__ == "__main__":
    main()
