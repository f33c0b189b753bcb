"""Tiny tasks whose true Q is known."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from rainbow_keras import RainbowAgent


class Quiz(gym.Env):
    """Episodes of one step, so the true Q is the mean reward.

    `ask(rng, step)` gives an observation, and what each action pays for it.
    """

    def __init__(self, ask, space=None):
        self.ask, self.nb_steps = ask, 0
        example, pays = ask(np.random.default_rng(0), 0)
        self.observation_space = space or Box(-np.inf, np.inf, np.shape(example))
        self.action_space = Discrete(len(pays))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        observation, self.pays = self.ask(self.np_random, self.nb_steps)
        self.observation = np.asarray(observation, self.observation_space.dtype)
        return self.observation, {}

    def step(self, action):
        self.nb_steps += 1
        return self.observation, self.pays[action], True, False, {}


class Corridor(gym.Env):
    """Five cells, with the way out on the right. A third action may stay, and cost a `fine`."""

    observation_space = Discrete(5)

    def __init__(self, cost, fine=None):
        self.cost, self.fine, self.action_space = cost, fine, Discrete(2 if fine is None else 3)

    def reset(self, *, seed=None, options=None):
        self.cell = self.time = 0
        return 0, {}

    def step(self, action):
        self.cell, self.time = max(0, self.cell + [-1, 1, 0][action]), self.time + 1
        reward = -self.fine if action == 2 else -self.cost
        return self.cell, reward, self.cell == 4, self.time == 30, {}


def trained(env, nb_steps, seed=0, **changes):
    agent = RainbowAgent.for_env(env, seed=seed, **changes)
    agent.fit(env, nb_steps, verbose=0)
    return agent


def q_values(agent, *observation):
    return agent.compute_q_values([np.float32(observation)])


def share_right(agent, quiz, count=200):
    """On fresh questions."""
    rng = np.random.default_rng(1)
    questions, pays = zip(*(quiz.ask(rng, 0) for _ in range(count)), strict=True)
    states = np.array(questions, quiz.observation_space.dtype)[:, None]
    return np.mean(agent.compute_batch_q_values(states).argmax(axis=1) == np.argmax(pays, axis=1))


def sign(rng, step):
    x = rng.uniform(-1, 1)
    return [x], [float(x < 0), float(x > 0)]
