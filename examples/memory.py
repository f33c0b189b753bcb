"""A window, recurrence and neither, side by side on a maze whose cue lies far back."""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rainbow_keras import RainbowAgent, experiments
from rainbow_keras.callbacks import Evaluation

UP, DOWN, BACK, FORWARD = range(4)
PRIZE = 4.0
FINE = -0.1
TEST_EPISODES = 50
TEST_SEED = 1_000
AGENTS: dict[str, dict] = {
    "neither": {},
    "a window of 30": {"window_length": 30},
    "recurrence": {"enable_recurrence": True},
}


class TMaze(gym.Env):
    """After Bakker (2001). Only the first cell shows which way to turn at the corridor's end.

    The right turn pays 4. The wrong one costs 0.1, and so does walking into a wall.
    """

    observation_space = gym.spaces.Box(0, 1, (3,))
    action_space = gym.spaces.Discrete(4)

    def __init__(self, shortest: int = 20, longest: int = 50) -> None:
        self.shortest = shortest
        self.longest = longest

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.length = int(self.np_random.integers(self.shortest, self.longest + 1))
        self.goal = int(self.np_random.integers(2))  # UP or DOWN
        self.cell = 0
        self.time = 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.time += 1
        if self.cell == self.length and action in (UP, DOWN):
            reward = PRIZE if action == self.goal else FINE
            return self.observe(), reward, True, False, {}

        reward = 0.0
        if action == FORWARD and self.cell < self.length:
            self.cell += 1
        elif action == BACK and self.cell > 0:
            self.cell -= 1
        else:  # it walked into a wall
            reward = FINE
        truncated = self.time == 2 * self.longest
        return self.observe(), reward, False, truncated, {}

    def observe(self) -> np.ndarray:
        cue_says_up = self.cell == 0 and self.goal == UP
        cue_says_down = self.cell == 0 and self.goal == DOWN
        at_the_junction = self.cell == self.length
        return np.array([cue_says_up, cue_says_down, at_the_junction], np.float32)


gym.register("TMaze-v0", f"{__name__}:TMaze")


def train(settings: dict, folder: Path, options: argparse.Namespace) -> dict[str, list]:
    """Trains one agent into a run folder, and returns the ten tests that it had on the way."""
    agent = RainbowAgent.for_env(TMaze(), seed=options.seed, **settings)
    interval = max(1, options.steps // 10)
    tests = Evaluation(TMaze(), interval, TEST_EPISODES, seed=TEST_SEED)
    with experiments.record_run(
        agent,
        folder,
        "rainbow",
        env="examples.memory:TMaze-v0",
        steps=options.steps,
        test_episodes=TEST_EPISODES,
        overwrite=options.overwrite,
        **settings,
    ) as run:
        agent.fit(TMaze(), options.steps, callbacks=[tests, *run.callbacks])
    test = agent.test(TMaze(), TEST_EPISODES, visualize=False, verbose=0, seed=TEST_SEED)
    run.save_test(test, seed=TEST_SEED)
    return tests.history


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs/memory.png"),
        help="the plot; the three runs go in a folder of the same name, without the ending",
    )
    options = experiments.parse_script_arguments(parser)  # adds --compare and --overwrite
    runs = options.out.with_suffix("")

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, settings in AGENTS.items():
        tests = train(settings, runs / name.replace(" ", "_"), options)
        axes.plot(tests["nb_steps"], tests["mean_score"], "o-", label=name)
        print(f"With {name}: {tests['mean_score'][-1]:.2f} (the env's score, in the last test)")
    axes.axhline(PRIZE, color="k", linestyle="--", label="the optimum")
    axes.axhline((PRIZE + FINE) / 2, color="k", linestyle=":", label="guessing")
    axes.set_title(f"Corridors of 20 to 50, seed {options.seed}")
    axes.set(xlabel="step", ylabel="the env's score, in tests")
    axes.legend()
    figure.savefig(options.out)

    curves = runs / "comparison.png"
    experiments.plot(runs, curves, **options.plotting)
    print(f"The plot is {options.out}. The training episodes are in {curves}")
    print("To score a run again, from the checkout's top:")
    print(f"    rainbow-keras evaluate {runs / 'recurrence'} --trust")


if __name__ == "__main__":
    main()
