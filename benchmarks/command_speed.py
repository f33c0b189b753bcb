"""Wall time of `rainbow-keras` commands, start-up included. Run this on an idle machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from rainbow_keras.callbacks.logs import COLUMNS
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe

NB_EPISODES = 10_000


def seconds(*arguments: object) -> float:
    command = [sys.executable, "-m", "rainbow_keras", *map(str, arguments)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def write_random_runs(out: Path) -> None:
    """Five settings of ten seeds. The numbers are noise: only their amount matters here."""
    rng = np.random.default_rng(0)
    for index in range(50):
        changes = {"env": "CartPole-v1", "seed": index % 10, "multireward_steps": 1 + index // 10}
        folder = RunFolder(out / str(index))
        folder.create(Recipe.make("dqn", changes))
        rows = rng.random((NB_EPISODES, len(COLUMNS))) * 500
        rows[:, 0] = np.arange(NB_EPISODES)
        np.savetxt(folder.episodes, rows, "%.6g", ",", header=",".join(COLUMNS), comments="")


def main() -> None:
    for command in ("--help", "list"):
        print(f"{command}: {np.median([seconds(command) for _ in range(5)]):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_random_runs(folder / "runs")
        plot = seconds("plot", folder / "runs", "--out", folder / "plot.png")
        print(f"plot, 50 runs of {NB_EPISODES:,} episodes: {plot:.1f} s", flush=True)

        sweep = ("sweep", "pendulum-vector", "--seeds=2", "--steps=20000")
        one, two = (seconds(*sweep, "--jobs", n, "--out", folder / f"jobs-{n}") for n in (1, 2))
        print(
            f"sweep: {one:.0f} s with one job, {two:.0f} s with two, {one / two:.2f} times as fast"
        )


if __name__ == "__main__":
    main()
