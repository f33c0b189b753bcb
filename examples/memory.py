"""No memory, a window and recurrence, side by side on a maze whose cue lies far back."""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rainbow_keras import RainbowAgent
from rainbow_keras.callbacks import Evaluation

UP, DOWN, BACK, FORWARD = range(4)
PRIZE, FINE = 4.0, -0.1
AGENTS: dict[str, dict[str, Any]] = {
    "no memory": {},
    "a window of 30": {"window_length": 30},
    "recurrence": {"enable_recurrence": True},
}


class TMaze(gym.Env):
    """After Bakker (2001). Only the first cell shows which way to turn at the corridor's end.

    The right turn pays 4. The wrong one costs 0.1, and so does walking into a wall.
    """

    observation_space = gym.spaces.Box(0, 1, (3,))  # the cue is up; it is down; at the junction
    action_space = gym.spaces.Discrete(4)

    def __init__(self, shortest: int = 20, longest: int = 50) -> None:
        self.shortest, self.longest = shortest, longest

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.length = int(self.np_random.integers(self.shortest, self.longest + 1))
        self.goal, self.cell, self.time = int(self.np_random.integers(2)), 0, 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.time += 1
        if self.cell == self.length and action in (UP, DOWN):
            return self.observe(), PRIZE if action == self.goal else FINE, True, False, {}
        before, move = self.cell, {BACK: -1, FORWARD: 1}.get(action, 0)
        self.cell = min(max(before + move, 0), self.length)
        return (
            self.observe(),
            FINE * (self.cell == before),
            False,
            self.time == 2 * self.longest,
            {},
        )

    def observe(self) -> np.ndarray:
        cue = [self.cell == 0 and self.goal == way for way in (UP, DOWN)]
        return np.array([*cue, self.cell == self.length], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/memory.png"))
    options = parser.parse_args()

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, settings in AGENTS.items():
        agent = RainbowAgent.for_env(TMaze(), seed=options.seed, **settings)
        tests = Evaluation(TMaze(), max(1, options.steps // 10), 50, seed=1_000)
        agent.fit(TMaze(), options.steps, callbacks=[tests])
        axes.plot(tests.history["nb_steps"], tests.history["mean_score"], "o-", label=name)
        print(f"With {name}: {tests.history['mean_score'][-1]:.2f}")
    axes.axhline(PRIZE, color="k", linestyle="--", label="the optimum")
    axes.axhline((PRIZE + FINE) / 2, color="k", linestyle=":", label="guessing")
    axes.set(
        title=f"Corridors of 20 to 50, seed {options.seed}", xlabel="step", ylabel="test score"
    )
    axes.legend()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out)
    print(f"The plot is {options.out}")


if __name__ == "__main__":
    main()
