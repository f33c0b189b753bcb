"""The tasks on which `for_env`'s one setting is judged, and how one run of one of them goes."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

from rainbow_keras import RainbowAgent, make_env
from rainbow_keras.type_aliases import Json

sys.path.append(str(Path(__file__).parents[1] / "examples"))
importlib.import_module("memory")  # registers TMaze-v0
gym.register("LongTMaze-v0", "memory:TMaze", kwargs={"shortest": 200, "longest": 200})

TEST_SEED = 1_000
CURVE_POINTS = 30


@dataclass(frozen=True)
class Task:
    env: str
    steps: int = 150_000
    test_episodes: int = 100
    measure: str = "episode_score"
    wrap: Callable[[gym.Env], gym.Env] = lambda env: env
    describes_env: Json = field(default_factory=dict)  # never a matter of tuning

    def make(self) -> gym.Env:
        if self.env.startswith("MinAtar") and self.env not in gym.registry:
            importlib.import_module("minatar.gym").register_envs()
        return self.wrap(make_env(self.env))


def cartpole(wrap: Callable[[gym.Env], gym.Env] = lambda env: env) -> Task:
    return Task("CartPole-v1", measure="nb_episode_steps", wrap=wrap)


def in_other_units(env: gym.Env) -> gym.Env:
    space = gym.spaces.Box(-np.inf, np.inf, (4,))
    units = np.array([1_000, 1, 0.01, 1], np.float32)
    return gym.wrappers.TransformObservation(env, lambda x: x * units + 50, space)


def paying(factor: float) -> Callable[[gym.Env], gym.Env]:
    return lambda env: gym.wrappers.TransformReward(env, lambda reward: factor * float(reward))


def showing(*entries: int) -> Callable[[gym.Env], gym.Env]:
    space = gym.spaces.Box(-np.inf, np.inf, (len(entries),))
    return lambda env: gym.wrappers.TransformObservation(env, lambda x: x[list(entries)], space)


remembering = partial(Task, steps=100_000, describes_env={"enable_recurrence": True})

TASKS = {
    "CartPole": cartpole(),
    "CartPole-x100": cartpole(paying(100)),
    "CartPole-x0.001": cartpole(paying(0.001)),
    "CartPole-units": cartpole(in_other_units),
    "Acrobot": Task("Acrobot-v1"),
    "MountainCar": Task("MountainCar-v0"),
    "LunarLander": Task("LunarLander-v3"),
    "Pendulum": Task("Pendulum-v1"),
    "Taxi": Task("Taxi-v4"),
    "FrozenLake": Task("FrozenLake-v1", test_episodes=1_000),
    "CliffWalking": Task("CliffWalking-v1", wrap=lambda env: gym.wrappers.TimeLimit(env, 200)),
    "MiniGrid": Task(
        "minigrid:MiniGrid-Empty-5x5-v0", 20_000, describes_env={"leave_out": "mission"}
    ),
    "DoorKey": Task("minigrid:MiniGrid-DoorKey-5x5-v0", describes_env={"leave_out": "mission"}),
    "FaintPieces": Task("faint_pieces:FaintPieces-v0", 100_000),
    # With all six actions and sticky actions, as in the MinAtar paper.
    "MinAtar-Breakout": Task("MinAtar/Breakout-v0", 1_000_000),
    "MinAtar-SpaceInvaders": Task("MinAtar/SpaceInvaders-v0", 1_000_000),
    "LunarLanderContinuous": Task("LunarLanderContinuous-v3"),
    "BipedalWalker": Task("BipedalWalker-v3", 500_000),
    "TMaze": remembering("TMaze-v0"),
    "TMaze-200": remembering("LongTMaze-v0"),
    "CartPole-no-velocities": remembering("CartPole-v1", wrap=showing(0, 2)),
    "Pendulum-no-velocity": remembering("Pendulum-v1", wrap=showing(0, 1)),
    "RepeatPrevious": remembering("popgym:popgym-RepeatPreviousEasy-v0"),
    "RepeatFirst": remembering("popgym:popgym-RepeatFirstEasy-v0"),
    "CountRecall": remembering("popgym:popgym-CountRecallEasy-v0"),
}


def run(task: Task, seed: int, steps: int, nb_envs: int, changes: Json) -> Json:
    """The greedy test score, the training curve, and the CPU seconds of building and training."""
    start = time.process_time()
    env = task.make() if nb_envs == 1 else gym.vector.SyncVectorEnv([task.make] * nb_envs)
    changes = {"seed": seed} | task.describes_env | changes
    agent = RainbowAgent.for_env(env, **changes)
    history = agent.fit(env, steps, verbose=0)
    seconds = time.process_time() - start
    log = history.history
    test = agent.test(
        task.make(), task.test_episodes, visualize=False, verbose=0, seed=TEST_SEED
    ).history
    # Each step counts with the score of its episode, so quick episodes do not outweigh slow ones.
    per_step = np.repeat(log[task.measure], log["nb_episode_steps"])
    curve = [round(float(part.mean()), 3) for part in np.array_split(per_step, CURVE_POINTS)]
    score = statistics.fmean(test[task.measure])
    findings = list(history.findings)
    return {"score": score, "curve": curve, "cpu_seconds": seconds, "findings": findings}
