"""Small envs with one planted bug each, and their healthy twins."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete


class Corridor(gym.Env):
    """Walk to the goal at one of the ends, which the observation shows. The wrong end costs."""

    observation_space, action_space = Box(-10, 10, (2,)), Discrete(2)
    limit = 30

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.time, self.goal = 0, 0, int(self.np_random.choice([-3, 3]))
        return self.observe(), {}

    def step(self, action):
        self.cell, self.time = self.cell + 2 * action - 1, self.time + 1
        is_over = abs(self.cell) == 3
        return self.observe(), self.reward() * is_over, is_over, self.time == self.limit, {}

    def observe(self):
        return np.array([self.cell, self.goal], np.float32)

    def reward(self):
        return 1.0 if self.cell == self.goal else -1.0


class Unpaid(Corridor):
    def reward(self):
        return 0.0


class Frozen(Corridor):
    def observe(self):
        return np.zeros(2, np.float32)


class HiddenGoal(Corridor):
    def observe(self):
        return np.array([self.cell, 0], np.float32)


class FleetingGoal(Corridor):
    def observe(self):
        return np.array([self.cell, self.goal * (self.time == 0)], np.float32)


class Drift(gym.Env):
    """Stay near 0 in a random wind, for 30 steps."""

    observation_space, action_space = Box(-9, 9, (2,)), Discrete(2)
    ending = False, True  # terminated, truncated

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.normal(), 0
        return self.observe(), {}

    def step(self, action):
        self.place = 0.8 * self.place + action - 0.5 + 0.3 * self.np_random.normal()
        self.time += 1
        return self.observe(), self.reward(), *(self.ending if self.time == 30 else [False] * 2), {}

    def observe(self):
        return np.array([self.place, 0], np.float32)

    def reward(self):
        return -abs(self.place)


class Flat(Drift):
    def reward(self):
        return -1.0


class Timed(Drift):
    ending = True, False


class WithClock(Timed):
    def observe(self):
        return np.array([self.place, self.time / 30], np.float32)


class WithDial(Timed):
    """The time is an angle, which no straight line through the entries gives."""

    observation_space = Box(-9, 9, (3,))

    def observe(self):
        angle = 3 * np.pi * self.time / 40
        return np.array([self.place, np.cos(angle), np.sin(angle)], np.float32)


class Sabotaged(Corridor):
    """In each of 16 envs, the controls come loose after two thirds of the run."""

    nb_steps = 0

    def step(self, action):
        self.nb_steps += 1
        return super().step(action if self.nb_steps < 180 else self.np_random.integers(2))


def without_velocities():
    space = Box(-np.inf, np.inf, (2,))
    return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda x: x[::2], space)


gym.register("Unpaid-v0", Unpaid)
gym.register("Corridor-v0", Corridor)
