"""Breakout steps a second under `atari-cpu`, beside an older checkout's. Run it idle.

git worktree add ../older 4a11f11
python benchmarks/atari_speed.py ../older
TF_ENABLE_ONEDNN_OPTS=1 python benchmarks/atari_speed.py --part impala --steps 1280
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras import AtariEnvs, RainbowAgent
from rainbow_keras.experiments import PRESETS

PRESET = PRESETS["atari-cpu"]
WARM_UP, SETTLING, TIMED = 6_400, 640, 9_600
PARTS: dict[str, dict[str, Any]] = {
    "impala": {"image_encoder": "impala"},
    "iqn": {"enable_quantiles": False, "enable_iqn": True, "nb_quantiles": 8},
}


class Stopwatch(Callback):
    """Reads the clock and the CPU time at each episode's end, with the step."""

    def __init__(self) -> None:
        super().__init__()
        self.readings: list[tuple[int, float, float]] = []

    def on_episode_end(self, episode: int, logs: dict[str, Any]) -> None:
        if logs["nb_steps"] >= WARM_UP + SETTLING:
            self.readings.append((logs["nb_steps"], time.perf_counter(), time.process_time()))


def timed_fit(
    envs: AtariEnvs, settings: dict[str, Any], nb_steps: int = TIMED
) -> tuple[RainbowAgent, float, float]:
    """The agent, and the seconds and CPU seconds that a step took once it was learning."""
    settings = settings | {"nb_steps_warmup": WARM_UP, "seed": 0}
    agent = RainbowAgent(observation_space=envs.single_observation_space, nb_actions=4, **settings)
    agent.compile()
    watch = Stopwatch()
    agent.fit(envs, WARM_UP + SETTLING + nb_steps, callbacks=[watch], verbose=0)
    first, last = watch.readings[0], watch.readings[-1]
    steps, clock, cpu = (end - start for start, end in zip(first, last, strict=True))
    return agent, clock / steps, cpu / steps


def speed_of(checkout: Path, onednn: str) -> float:
    variables = {"PYTHONPATH": str(checkout.resolve()), "TF_ENABLE_ONEDNN_OPTS": onednn}
    command = [sys.executable, __file__, str(checkout), "--once"]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)
    return float(run.stdout)


def compare(older: Path, nb_rounds: int) -> None:
    this = Path(__file__).parents[1]
    sides = {
        "older": (older, "1"),
        "this one": (this, "1"),
        "this one, with TF_ENABLE_ONEDNN_OPTS=0": (this, "0"),
    }
    rounds = [[speed_of(*side) for side in sides.values()] for _ in range(nb_rounds)]
    for name, speeds in zip(sides, zip(*rounds, strict=True), strict=True):
        each = ", ".join(f"{speed:,.0f}" for speed in speeds)
        print(f"{name}: {statistics.median(speeds):,.0f} steps a second ({each})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, nargs="?", help="a checkout to compare with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--part", choices=PARTS, help="time only this checkout, with that part")
    parser.add_argument("--steps", type=int, default=TIMED, help="to time, with --part")
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once or options.part:
        envs = AtariEnvs("breakout", PRESET.nb_envs, **PRESET.game)
        print(1 / timed_fit(envs, PRESET.settings | PARTS.get(options.part, {}), options.steps)[1])
    elif options.older:
        compare(options.older, options.rounds)
    else:
        parser.error("Name an older checkout, or a --part.")
