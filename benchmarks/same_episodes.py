"""Whether this checkout trains exactly as an older one does. Run it after a refactoring.

git worktree add ../older 4a11f11
python benchmarks/same_episodes.py ../older
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym

from rainbow_keras import PendulumProcessorForDQN, RainbowAgent, make_env
from rainbow_keras.experiments import PRESETS

ROOT = Path(__file__).parents[1]
NB_STEPS = 4_000
ALL_PARTS = {"enable_noisynet": True, "enable_munchausen": True, "memory_type": "per_proportional"}
BRANCHES = {"action_branches": (5, 5)}

# The env's id, the number of envs, and the changes to `for_env`. None is the article's agent.
RUNS: dict[str, tuple[str, int, dict[str, Any] | None]] = {
    "article": ("Pendulum-v1", 1, None),
    "for_env": ("CartPole-v1", 1, {}),
    "noise, priorities and 16 envs": ("CartPole-v1", 16, ALL_PARTS),
    "quantiles": ("CartPole-v1", 1, {"enable_quantiles": True, "target_model_update": 0.01}),
    "branches": ("LunarLanderContinuous-v3", 1, BRANCHES),
    "self-play": ("pettingzoo:classic/tictactoe-v3", 1, {}),
    "recurrence": ("CartPole-v1", 2, {"enable_recurrence": True}),
}


def new_agent(env: gym.Env | gym.vector.VectorEnv, changes: dict[str, Any] | None) -> RainbowAgent:
    if changes is not None:
        return RainbowAgent.for_env(env, seed=0, **changes)
    settings = PRESETS["pendulum-vector"].settings
    agent = RainbowAgent(**settings, processor=PendulumProcessorForDQN(), seed=0)
    agent.compile()
    return agent


def outcome(name: str) -> dict[str, str]:
    """Digests of one run's training episodes, test episodes and final weights."""
    env_id, nb_envs, changes = RUNS[name]
    env = make_env(env_id, nb_envs)
    agent = new_agent(env, changes)
    training = agent.fit(env, NB_STEPS, verbose=0).history
    test = agent.test(env, 6, visualize=False, verbose=0).history
    keys = ("episode_score", "nb_episode_steps")
    parts = {
        "training episodes": repr([training[key] for key in keys]).encode(),
        "test episodes": repr([test[key] for key in keys]).encode(),
        "weights": b"".join(weight.tobytes() for weight in agent.model.get_weights()),
    }
    return {part: hashlib.sha256(data).hexdigest() for part, data in parts.items()}


def outcomes_in(checkout: Path) -> dict[str, dict[str, str]]:
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    command = [sys.executable, __file__, str(checkout), "--once"]
    return json.loads(subprocess.check_output(command, env=variables))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="a checkout to compare with")
    parser.add_argument("--once", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        warnings.simplefilter("ignore")
        print(json.dumps({name: outcome(name) for name in RUNS}))
    else:
        older = outcomes_in(options.older)
        for run, digests in outcomes_in(ROOT).items():
            differing = [part for part, digest in digests.items() if digest != older[run][part]]
            print(f"{run}: {' and '.join(differing) + ' differ' if differing else 'the same'}")
