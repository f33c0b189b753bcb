"""Wall time of `rainbow-keras` commands, start-up included. Run this on an idle machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.formats.episode_log import COLUMNS

NB_EPISODES = 10_000


def seconds(*arguments: object) -> float:
    command = [sys.executable, "-m", "rainbow_keras", *map(str, arguments)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def seconds_to_first_step(out: Path) -> float:
    """Until a run of one-step episodes has logged its first."""
    flags = ["--env=CartPole-v1", "--set=nb_max_episode_steps=1", "--set=test_episodes=0"]
    command = [sys.executable, "-m", "rainbow_keras", "train", "rainbow", *flags, f"--out={out}"]
    log = out / "episodes.csv"
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while not (log.exists() and log.read_text().count("\n") > 1):
            if child.poll() is not None:
                raise SystemExit("The run failed.")
            time.sleep(0.02)
        child.kill()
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
        starts = [seconds_to_first_step(folder / f"start-{index}") for index in range(3)]
        print(f"train, to the end of its first step: {np.median(starts):.1f} s", flush=True)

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
