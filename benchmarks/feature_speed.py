"""Seconds for each feature, on a small and a large input, from Python and by the command.

Run it idle, with the pettingzoo extra. Each case has a process of its own, and so compiles anew.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

from rainbow_keras.type_aliases import Settings

WARM_UP = 1_000
FIRST_STEPS = 1_100  # the warm-up, and enough steps after it to compile an update
LATER_STEPS = 400
_EPISODE_STEPS = 100


class Noise(gym.Env):
    """Random observations and rewards. Only their sizes matter here."""

    def __init__(self, nb_features: int, choices: list[int]) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (nb_features,))
        self.action_space = gym.spaces.MultiDiscrete(choices)
        self._nb_features = nb_features

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple:
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action: object) -> tuple:
        return self._observe(), self.np_random.random(), False, False, {}

    def _observe(self) -> np.ndarray:
        return self.np_random.random(self._nb_features, np.float32)


def noise(name: str, nb_features: int, choices: list[int]) -> str:
    """Registers a `Noise`, and returns an id by which the command finds it too."""
    sizes = {"nb_features": nb_features, "choices": choices}
    if name not in gym.registry:
        gym.register(name, "feature_speed:Noise", max_episode_steps=_EPISODE_STEPS, kwargs=sizes)
    return f"feature_speed:{name}"


SMALL = noise("Small-v0", 10, [4])
LARGE = noise("Large-v0", 1_000, [100])
RECURRENT = {"enable_recurrence": True}
CASES: dict[str, tuple[str, Settings]] = {
    "10 numbers, 4 actions": (SMALL, {}),
    "1,000 numbers, 100 actions": (LARGE, {}),
    "4 branches of 5": (noise("FewBranches-v0", 10, [5] * 4), {}),
    "50 branches of 11": (noise("ManyBranches-v0", 100, [11] * 50), {}),
    "Self-play, Connect Four": ("pettingzoo:classic/connect_four-v3", {}),
    "Self-play, Go on 19 by 19": ("pettingzoo:classic/go-v6", {}),
    "Recurrence, 10 numbers": (SMALL, RECURRENT),
    "Recurrence, 1,000 numbers": (LARGE, RECURRENT),
}
Seconds = dict[str, float]


@contextmanager
def timing(seconds: Seconds, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start


def settings_of(case: str) -> Settings:
    return CASES[case][1] | {"nb_steps_warmup": WARM_UP, "seed": 0}


def from_python(case: str, folder: Path) -> Seconds:
    seconds: Seconds = {}
    with timing(seconds, "import"):
        from rainbow_keras import RainbowAgent, experiments, make_env
    with timing(seconds, "first steps"):
        env = make_env(CASES[case][0])
        agent = RainbowAgent.for_env(env, **settings_of(case))
        agent.fit(env, FIRST_STEPS, verbose=0)
    with timing(seconds, "later steps"):
        history = agent.fit(env, LATER_STEPS, verbose=0)
    with timing(seconds, "save"):
        agent.save(folder / "agent")
    with timing(seconds, "load"):
        RainbowAgent.load(folder / "agent")
    if not agent.enable_self_play:  # a game against itself has no score to plot
        with timing(seconds, "plot"):
            experiments.plot_history(history, folder / "history.png")
    return seconds


def by_command(case: str, folder: Path) -> Seconds:
    run = folder / "run"
    settings = settings_of(case) | {"steps": FIRST_STEPS + LATER_STEPS, "test_episodes": 1}
    flags = [f"--set={name}={json.dumps(value)}" for name, value in settings.items()]
    commands = {
        "train": ["rainbow", f"--env={CASES[case][0]}", f"--out={run}", *flags],
        "evaluate": [str(run), "--episodes=1", "--trust"],
    }
    seconds: Seconds = {}
    for name, arguments in commands.items():
        with timing(seconds, f"rainbow-keras {name}"):
            python("-m", "rainbow_keras", name, *arguments)
    return seconds


def python(*arguments: str) -> str:
    """Runs where the command finds this module's envs. Returns the last line that was printed."""
    command = [sys.executable, *arguments]
    output = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    return output.splitlines()[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        print(json.dumps(from_python(options.cases[0], options.serve)))
        return
    table = {}
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            answer = python(Path(__file__).name, "--cases", case, "--serve", folder)
            table[case] = json.loads(answer) | by_command(case, Path(folder))
        print(case, {name: round(seconds, 2) for name, seconds in table[case].items()}, flush=True)
    print(pd.DataFrame(table).T.round(2).to_string())


if __name__ == "__main__":
    main()
