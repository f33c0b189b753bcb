"""Five ways to explore Deep Sea: the score of each, and a picture of where each has been."""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from rare_rewards import DeepSea

from rainbow_keras import RainbowAgent, UCBQPolicy

NB_PARTS = 30  # of a curve


def methods() -> dict[str, dict]:
    """Each is a change to `for_env`'s agent. A policy keeps counts, so each run gets a new one."""
    return {
        "epsilon-greedy": {"max_random_steps": 1},
        "noisy networks": {"enable_noisynet": True},
        "held actions": {},  # the default
        "UCB": {"policy": UCBQPolicy()},
        "deep exploration": {"enable_deep_exploration": True},
    }


class CountingVisits(gym.ObservationWrapper):
    def __init__(self, env: DeepSea) -> None:
        super().__init__(env)
        self.visits = np.zeros((env.size, env.size))

    def observation(self, observation: np.ndarray) -> np.ndarray:
        self.visits += observation
        return observation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=14)
    parser.add_argument("--steps", type=int, default=15_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/compare_exploration.png"))
    options = parser.parse_args()

    figure = Figure(figsize=(11, 6), layout="constrained")
    names = list(methods())
    axes = figure.subplot_mosaic([["curves"] * len(names), names])  # type: ignore[list-item]
    colours = LogNorm(1, options.steps / options.size)
    for name, changes in methods().items():
        env = CountingVisits(DeepSea(options.size, options.seed))
        agent = RainbowAgent.for_env(env, seed=options.seed, **changes)
        log = agent.fit(env, options.steps, verbose=0).history
        score = agent.test(env.unwrapped, visualize=False, verbose=0).history["episode_score"][0]
        print(f"{name}: {score:.2f}, after visits to {np.count_nonzero(env.visits)} cells")

        parts = np.array_split(np.column_stack([log["nb_steps"], log["episode_score"]]), NB_PARTS)
        axes["curves"].plot(*np.transpose([part.mean(axis=0) for part in parts]), label=name)
        image = axes[name].imshow(np.ma.masked_equal(env.visits, 0), norm=colours)
        axes[name].plot(options.size - 1, options.size - 1, "r*", markersize=10)
        axes[name].set(title=f"{name}\ntest score {score:.2f}", xticks=[], yticks=[])

    title = f"Deep Sea {options.size}, seed {options.seed}. The star is the reward."
    axes["curves"].set(title=title, xlabel="step", ylabel="score in training")
    axes["curves"].legend()
    figure.colorbar(image, ax=axes[names[-1]], label="visits", shrink=0.7)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out, dpi=90)
    print(f"The plot is {options.out}")


if __name__ == "__main__":
    main()
