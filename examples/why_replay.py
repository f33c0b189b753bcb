"""The replay chapter's corridor: why a learner needs its samples shuffled.

A walker drifts along a corridor, and a straight line learns the value x^2 of where it stands. The
target never moves, so only the choice of samples can make the line stray. This needs no TensorFlow.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rainbow_keras.memory import ReplayMemory, Sampler

NB_STEPS = 20_000
NB_SEEDS = 20
LENGTH = 3.0  # of the corridor
STRIDE = 0.03
BATCH_SIZE = 32
LEARNING_RATE = 0.05
GRID = np.linspace(0, LENGTH, 301)  # where the error is measured
LAST_STEPS = 5_000  # over which it is averaged


class Latest(Sampler):
    """No replay: the newest transitions, of a memory that has never been full."""

    def sample(
        self, priorities: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, None]:
        return np.arange(len(priorities) - count, len(priorities)), None


def walk(nb_steps: int, rng: np.random.Generator) -> np.ndarray:
    """Positions, from the middle. Folding a free walk is the same as bouncing off the walls."""
    free = LENGTH / 2 + np.cumsum(rng.choice([-STRIDE, STRIDE], nb_steps))
    return LENGTH - np.abs(free % (2 * LENGTH) - LENGTH)


def error(lines: np.ndarray) -> np.ndarray:
    """The mean squared error of each (slope, intercept) over the whole corridor."""
    slopes = lines[..., :1]
    intercepts = lines[..., 1:]
    return np.mean((slopes * GRID + intercepts - GRID**2) ** 2, axis=-1)


def best_error() -> float:
    return float(error(np.polyfit(GRID, GRID**2, 1)))


def learn(positions: np.ndarray, memory: ReplayMemory) -> np.ndarray:
    """The error after each step, which stores one position and takes one gradient step."""
    lines = np.zeros((len(positions), 2))
    slope = 0.0
    intercept = 0.0
    for step, position in enumerate(positions):
        memory.add([position], 0, position**2, [position], discount=0.0)
        if len(memory) >= BATCH_SIZE:
            batch = memory.sample(BATCH_SIZE)
            x = batch.states[:, 0]
            misses = slope * x + intercept - batch.rewards
            slope -= LEARNING_RATE * 2 * (misses @ x) / BATCH_SIZE
            intercept -= LEARNING_RATE * 2 * misses.sum() / BATCH_SIZE
        lines[step] = slope, intercept
    return error(lines)


def experiment(nb_steps: int, seeds: Iterable[int]) -> dict[str, np.ndarray]:
    """For each way of choosing samples, the errors as (seed, step). Both see the same walks."""
    errors: dict[str, list[np.ndarray]] = {"the latest 32 steps": [], "32 at random": []}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        positions = walk(nb_steps, rng)
        memories = [ReplayMemory(nb_steps, sampler=Latest()), ReplayMemory(nb_steps)]
        for curves, memory in zip(errors.values(), memories, strict=True):
            memory.rng = rng
            curves.append(learn(positions, memory))
    return {name: np.array(curves) for name, curves in errors.items()}


def draw(errors: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    curves, ends = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1.2])
    for place, (name, colour) in enumerate(zip(errors, ("#D55E00", "#0072B2"), strict=True)):
        curves.plot(errors[name][0], color=colour, linewidth=0.8, label=name)
        means = errors[name][:, -LAST_STEPS:].mean(axis=1)
        ends.plot(place + np.linspace(-0.2, 0.2, len(means)), means, "o", color=colour, ms=4)
    for axes in (curves, ends):
        axes.axhline(best_error(), color="0.3", linestyle="--", linewidth=1, label="the best line")
        axes.spines[["top", "right"]].set_visible(False)
    curves.set(xlabel="step", ylabel="mean squared error", yscale="log", title="Seed 0")
    curves.set_yticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    curves.legend()
    ends.set_xticks([0, 1], list(errors), fontsize=8)
    ends.set(xlim=(-0.6, 1.6), title=f"Seeds 0 to {len(means) - 1}: the last {LAST_STEPS:,} steps")
    ends.title.set_fontsize(9)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=NB_STEPS)
    parser.add_argument("--seeds", type=int, default=NB_SEEDS)
    parser.add_argument("--out", type=Path, default=Path("runs/why_replay"))
    options = parser.parse_args()
    if options.steps < 1 or options.seeds < 1:
        parser.error("--steps and --seeds must be at least 1")

    errors = experiment(options.steps, range(options.seeds))
    print(f"The best line has an error of {best_error():.3f}. Over the last {LAST_STEPS:,} steps:")
    for name, curves in errors.items():
        means = curves[:, -LAST_STEPS:].mean(axis=1)
        print(f"{name}: median {np.median(means):.3f}; by seed", *(f"{m:.3f}" for m in means))
    options.out.mkdir(parents=True, exist_ok=True)
    draw(errors, options.out / "corridor.png")
    print(f"The plot is {options.out / 'corridor.png'}")


if __name__ == "__main__":
    main()
