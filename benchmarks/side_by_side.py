"""Time per step of small networks, beside an older checkout. Run it idle.

git worktree add ../older 4a11f11
python benchmarks/side_by_side.py ../older

A shared host's speed drifts, so the two sides take many short turns on one core.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, make_env
from rainbow_keras.experiments import PRESETS

# The number of envs, and the steps in a turn.
WORK = {
    "article": (1, 400),
    "article, 16 envs": (16, 1_600),
    "for_env": (1, 400),
    "recurrence": (1, 400),
    "updates alone": (0, 2_000),
}
# Both sides must do the same work in a step, however short a turn is.
ONE_PACE: dict[str, Any] = {
    "nb_steps_warmup": 2_000,
    "train_interval": 8,
    "target_model_update": 400,
    "multireward_steps": 3,
}


def serve(name: str) -> None:
    """Answers each line of input with the seconds that a step took in one more turn."""
    nb_envs, nb_steps = WORK[name]
    if name == "updates alone":
        env = make_env("LunarLander-v3")
        every_step: dict[str, Any] = ONE_PACE | {"train_interval": 1, "target_model_update": 50}
        agent = RainbowAgent.for_env(env, seed=0, **every_step)
    elif name in ("for_env", "recurrence"):
        env = make_env("CartPole-v1")
        changes = {"enable_recurrence": True} if name == "recurrence" else ONE_PACE
        agent = RainbowAgent.for_env(env, seed=0, **changes)
    else:
        env = make_env("Pendulum-v1", nb_envs)
        settings = PRESETS["pendulum-vector"].settings
        agent = RainbowAgent(**settings, processor=PendulumProcessorForDQN(), seed=0)
        agent.compile()
    agent.fit(env, 2_400, verbose=0)
    for _ in sys.stdin:
        start = time.perf_counter()
        agent.fit(env if nb_envs else None, nb_steps, verbose=0)
        print((time.perf_counter() - start) / nb_steps, flush=True)


def compare(name: str, older: Path, nb_turns: int) -> None:
    def start(checkout: Path) -> subprocess.Popen[str]:
        command = [sys.executable, __file__, str(checkout), "--serve", name]
        variables = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables, text=True
        )

    def turn(side: subprocess.Popen[str]) -> float:
        assert side.stdin and side.stdout
        print(file=side.stdin, flush=True)
        return 1e6 * float(side.stdout.readline())

    with start(older) as old, start(Path(__file__).parents[1]) as new:
        _, *turns = [(turn(old), turn(new)) for _ in range(1 + nb_turns)]
    before, now = map(statistics.median, zip(*turns, strict=True))
    low, middle, high = statistics.quantiles([ours / theirs for theirs, ours in turns])
    print(f"{name}: {before:.0f} and {now:.0f} µs; ratio {middle:.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="a checkout to compare with")
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if options.serve:
        serve(options.serve)
    else:
        for work in options.work:
            compare(work, options.older, options.turns)
