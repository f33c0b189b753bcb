"""Breakout steps a second on equal work, beside an older checkout. Run it idle.

git worktree add ../older 41c36e3
python benchmarks/atari_speed.py ../older
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rl.callbacks import Callback

from rainbow_keras import AtariEnvs, RainbowAgent

NB_ENVS, WARM_UP, SETTLING, TIMED = 64, 6_400, 1_280, 12_800
GAME: dict[str, Any] = {
    "frame_size": (70, 54),
    "crop": (10, 66, 3, 51),
    "fire_after_life_loss": True,
}
WORK: dict[str, Any] = {
    "enable_image_layer": True,
    "image_encoder": [[16, 6, 3], [32, 3, 2]],
    "window_length": 4,
    "hidden_layers": [256],
    "layer_norm": True,
    "enable_dueling_network": True,
    "enable_double_dqn": True,
    "enable_c51": True,
    "nb_atoms": 31,
    "v_min": -1,
    "v_max": 14,
    "multireward_steps": 3,
    "clip_rewards": True,
    "terminal_on_life_loss": True,
    "batch_size": 128,
    "train_interval": 32,
    "target_model_update": 4_000,
}


class Stopwatch(Callback):
    """Reads the clock and the CPU time at each episode's end, with the step."""

    def __init__(self) -> None:
        super().__init__()
        self.readings: list[tuple[int, float, float]] = []

    def on_episode_end(self, episode: int, logs: dict[str, Any]) -> None:
        if logs["nb_steps"] >= WARM_UP + SETTLING:
            self.readings.append((logs["nb_steps"], time.perf_counter(), time.process_time()))


def timed_fit(envs: AtariEnvs, settings: dict[str, Any]) -> tuple[RainbowAgent, float, float]:
    """The agent, and the seconds and CPU seconds that a step took once it was learning."""
    settings = settings | {"nb_steps_warmup": WARM_UP, "seed": 0}
    agent = RainbowAgent(observation_space=envs.single_observation_space, nb_actions=4, **settings)
    agent.compile()
    watch = Stopwatch()
    agent.fit(envs, WARM_UP + SETTLING + TIMED, callbacks=[watch], verbose=0)
    first, last = watch.readings[0], watch.readings[-1]
    steps, clock, cpu = (end - start for start, end in zip(first, last, strict=True))
    return agent, clock / steps, cpu / steps


def speed_of(checkout: Path, onednn: str, changes: dict[str, Any]) -> float:
    variables = {"PYTHONPATH": str(checkout.resolve()), "TF_ENABLE_ONEDNN_OPTS": onednn}
    command = [sys.executable, __file__, str(checkout), "--once", json.dumps(changes)]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)
    return float(run.stdout)


def compare(older: Path, nb_rounds: int) -> None:
    this = Path(__file__).parents[1]
    sides: dict[str, tuple[Path, str, dict[str, Any]]] = {
        "older": (older, "0", {}),
        "older, with TF_ENABLE_ONEDNN_OPTS=1": (older, "1", {}),
        "this one": (this, "0", {}),
        "this one, with bfloat16": (this, "0", {"bfloat16": True}),
    }
    rounds = [[speed_of(*side) for side in sides.values()] for _ in range(nb_rounds)]
    for name, speeds in zip(sides, zip(*rounds, strict=True), strict=True):
        each = ", ".join(f"{speed:,.0f}" for speed in speeds)
        print(f"{name}: {statistics.median(speeds):,.0f} steps a second ({each})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="a checkout to compare with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--once", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once is None:
        compare(options.older, options.rounds)
    else:
        print(1 / timed_fit(AtariEnvs("breakout", NB_ENVS, **GAME), WORK | options.once)[1])
