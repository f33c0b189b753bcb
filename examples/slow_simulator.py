"""Ape-X: many processes play a slow env, and one agent learns from them all.

It needs Ray: pip install ".[ray]"
"""

import argparse
import time
from pathlib import Path

import gymnasium as gym

from rainbow_keras import experiments


class SlowCartPole(gym.Wrapper):
    """Stands in for a simulator that takes 10 ms to answer."""

    def __init__(self) -> None:
        super().__init__(gym.make("CartPole-v1"))

    def step(self, action: int) -> tuple:
        time.sleep(0.01)
        return super().step(action)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=8)
    parser.add_argument("--ray", metavar="ADDRESS", help="a cluster; default: a private Ray")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/slow_simulator"))
    options = experiments.parse_script_arguments(parser)  # adds --compare and --overwrite

    summary = experiments.train(
        "rainbow",
        options.out,
        env=SlowCartPole,  # each actor calls this in its own process
        actors=options.actors,
        ray=options.ray,
        steps=options.steps,
        seed=options.seed,
        test_episodes=3,
        overwrite=options.overwrite,
    )
    print(f"Test score: {summary['test']['mean']:.1f} (the env's own)")

    plot = options.out / "reward.png"
    experiments.plot(options.out, plot, **options.plotting)
    print(f"The plot is {plot}")
    print("A run folder holds no code, so to score it again, use Python:")
    print(f"    experiments.evaluate({str(options.out)!r}, env=SlowCartPole)")


if __name__ == "__main__":
    main()
