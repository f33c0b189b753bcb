"""Small tasks with several branches or two players, whose exact answers are known."""

import functools

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete


class Dials(gym.Env):
    """Two steps. Each dial pays 1 if it is set to the number shown for it."""

    observation_space, action_space = MultiDiscrete([2, 3, 4, 2]), MultiDiscrete([2, 3, 4])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(0), {}

    def step(self, action):
        reward, time = float(np.sum(action == self.shown[:3])), self.shown[3]
        return self.show(1), reward, bool(time), False, {}

    def show(self, time):
        self.shown = np.append(self.np_random.integers([2, 3, 4]), time)
        return self.shown


class Sticks(gym.Env):
    """Take one to three sticks; the last one wins. Whoever leaves exactly 5 moves again."""

    observation_space, action_space = Discrete(10), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.player = int(self.np_random.integers(6, 10)), "a"
        return self.left, self.info()

    def step(self, action):
        assert action < self.left
        self.left -= action + 1
        if self.left != 5:
            self.player = "b" if self.player == "a" else "a"
        return self.left, float(not self.left), not self.left, False, self.info()

    def info(self):
        return {"player": self.player, "action_mask": np.arange(3) < self.left}


gym.register("Sticks-v0", Sticks)


@functools.cache
def minimax(left, gamma):
    """The true Q-values of the legal moves in `Sticks`."""
    after = [left - taken for taken in (1, 2, 3) if taken <= left]
    return [(gamma if n == 5 else -gamma) * max(minimax(n, gamma)) if n else 1 for n in after]


def perfect(left, mask):
    return int(np.argmax(minimax(left, 0.9)))


class Masked(Dials):
    """The number shown for the last dial is forbidden to it."""

    observation_space = Box(0, 3, (4,), int)

    def __init__(self, joined=False):
        self.joined = joined

    def action_masks(self):
        masks = np.ones(2, bool), np.ones(3, bool), np.arange(4) != self.shown[2]
        return np.concatenate(masks) if self.joined else masks

    def step(self, action):
        assert action[2] != self.shown[2]
        return super().step(action)
