"""The logs on which learning without an env is judged: the rules that make them, and their envs."""

import importlib
import itertools
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

from rainbow_keras import Dataset
from rainbow_keras.offline.evaluation.estimate import Estimate
from rainbow_keras.type_aliases import Json

sys.path.append(str(Path(__file__).parents[1] / "examples"))
maintenance = importlib.import_module("maintenance")

NB_STEPS = 25_000
TEST_SEED = 1_000

Rule = Callable[[np.ndarray], int]


class Task(NamedTuple):
    make: Callable[[], gym.Env]
    random_score: float
    best_score: float  # that we know of
    test_episodes: int


# docs/results.md says where the two scores of each come from.
CART_POLE = Task(partial(gym.make, "CartPole-v1"), 26.0, 500.0, 50)
LANDER = Task(partial(gym.make, "LunarLander-v3"), -174.8, 260.0, 100)
MOUNTAIN_CAR = Task(partial(gym.make, "MountainCar-v0"), -200.0, -97.0, 100)
MACHINE = Task(maintenance.Machine, -6_325.0, -804.0, 300)

_LANDER = gym.make("LunarLander-v3").unwrapped


def land(observation: np.ndarray) -> int:
    """Gymnasium's own heuristic."""
    return heuristic(_LANDER, observation)


def push_where_it_leans(observation: np.ndarray) -> int:
    return int(observation[2] > 0)


def balance(observation: np.ndarray) -> int:
    return int(observation @ [0.1, 0.5, 10, 2] > 0)


def push_along_velocity(observation: np.ndarray) -> int:
    return 2 if observation[1] > 0 else 0


def maintain(observation: np.ndarray) -> int:
    return maintenance.JOBS.index(maintenance.rule(observation))


class Policy(NamedTuple):
    """A rule, and the share of the steps in which a random action replaces it."""

    task: Task
    rule: Rule
    randomness: float = 0.0
    random_actions: tuple[int, ...] | None = None  # None for all


LOGS = {
    "lander, near-expert": Policy(LANDER, land, 0.02),
    "lander, sloppy": Policy(LANDER, land, 0.45),
    "CartPole, poor and noisy": Policy(CART_POLE, push_where_it_leans, 0.1),
    "CartPole, expert without randomness": Policy(CART_POLE, balance),
    "MountainCar, fair without randomness": Policy(MOUNTAIN_CAR, push_along_velocity),
    "maintenance, sloppy": Policy(MACHINE, maintain, 0.1, (0, 1)),
    "maintenance, poor without randomness": Policy(MACHINE, maintain),
}


def play(policy: Policy, seed: int, nb_steps: int = NB_STEPS) -> Dataset:
    """Whole episodes, until they have so many steps. The agent is offered all the env's actions."""
    rng = np.random.default_rng(seed)
    env = policy.task.make()
    choices = policy.random_actions or range(env.action_space.n)  # type: ignore[attr-defined]
    episodes = []
    while nb_steps > 0:
        observations = [env.reset(seed=int(rng.integers(10**6, 10**9)))[0]]
        actions = []
        rewards = []
        for _ in itertools.count():
            is_random = rng.random() < policy.randomness
            actions.append(int(rng.choice(choices)) if is_random else policy.rule(observations[-1]))
            observation, reward, terminated, truncated, _ = env.step(actions[-1])
            observations.append(observation)
            rewards.append(reward)
            if terminated or truncated:
                break
        episodes.append((np.array(observations), actions, rewards, terminated))
        nb_steps -= len(actions)
    return Dataset.from_episodes(
        episodes, observation_space=env.observation_space, action_space=env.action_space
    )


def public(path: Path) -> Dataset:
    """The CartPole rollouts among the test data of HumanCompatibleAI's `imitation`."""
    with np.load(path) as file:  # it holds a pickle too, which NumPy leaves unread
        ends = file["indices"]
        observations = np.split(file["obs"], ends + np.arange(1, len(ends) + 1))
        actions = np.split(file["acts"], ends)
        rewards = np.split(file["rews"], ends)
    env = CART_POLE.make()
    # The file marks every episode as terminal, also those that the time limit has cut.
    terminated = [len(each) < 500 for each in rewards]
    return Dataset.from_episodes(
        zip(observations, actions, rewards, terminated, strict=True),
        observation_space=env.observation_space,
        action_space=env.action_space,
    )


def test_rewards(task: Task, act: Callable[[np.ndarray], Sequence[int]]) -> list[list[float]]:
    """The rewards of each test episode. `act` gives an action for each of many observations."""
    envs = [task.make() for _ in range(task.test_episodes)]
    latest = {index: env.reset(seed=TEST_SEED + index)[0] for index, env in enumerate(envs)}
    rewards: list[list[float]] = [[] for _ in envs]
    while latest:
        actions = act(np.array(list(latest.values())))
        for index, action in zip(list(latest), actions, strict=True):
            latest[index], reward, terminated, truncated, _ = envs[index].step(action)
            rewards[index].append(float(reward))
            if terminated or truncated:
                del latest[index]
    return rewards


def judged(estimate: Estimate, data: Dataset, rewards: list[list[float]]) -> Json:
    """An estimate beside the truth, which the test's rewards give in the estimate's unit."""
    scores = [sum(each) for each in rewards]
    if data.is_continuing:
        truth = sum(scores) / sum(map(len, rewards))
    else:
        longest = max(len(episode.rewards) for episode in data.episodes)
        truth = float(np.mean([sum(each[:longest]) for each in rewards]))
    return {
        "logged_score": data.scores.mean(),
        "score": np.mean(scores),
        "logged_value": estimate.logged_value,
        "truth": truth,
        "value": estimate.value,
        "interval": estimate.interval,
        "verdict": estimate.verdict,
    }
