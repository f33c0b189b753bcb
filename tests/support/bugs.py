"""Small envs with one planted bug each, and their healthy counterparts."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete


class Corridor(gym.Env):
    """Walk to the goal at one of the ends, which the observation shows. The wrong end costs."""

    observation_space = Box(-10, 10, (2,))
    action_space = Discrete(2)
    limit = 30

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        self.time = 0
        self.goal = int(self.np_random.choice([-3, 3]))
        return self.observe(), {}

    def step(self, action):
        self.cell += 2 * action - 1
        self.time += 1
        is_over = abs(self.cell) == 3
        reward = self.reward() if is_over else 0.0
        return self.observe(), reward, is_over, self.time == self.limit, {}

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

    observation_space = Box(-9, 9, (2,))
    action_space = Discrete(2)
    ending = False, True  # terminated, truncated

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.normal()
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.place = 0.8 * self.place + action - 0.5 + 0.3 * self.np_random.normal()
        self.time += 1
        terminated, truncated = self.ending if self.time == 30 else (False, False)
        return self.observe(), self.reward(), terminated, truncated, {}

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


class FrozenDrift(Drift):
    def observe(self):
        return np.zeros(2, np.float32)


class Curriculum(gym.Env):
    """Walk right to the goal, at a cost for each step. After `easy_steps`, one thing is harder."""

    observation_space = Box(-20, 20, (1,))
    action_space = Discrete(2)

    def __init__(self, harder=None, easy_steps=180):
        self.harder = harder
        self.easy_steps = easy_steps
        self.nb_steps = 0

    def has(self, difficulty):
        return self.harder == difficulty and self.nb_steps >= self.easy_steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = -8 if self.has("start") else 0
        self.time = 0
        return np.array([self.cell], np.float32), {}

    def step(self, action):
        self.nb_steps += 1
        self.time += 1
        if self.has("slip") and self.np_random.random() < 0.4:
            action = 0
        self.cell = max(self.cell + 2 * action - 1, -8)
        terminated = self.cell >= (12 if self.has("goal") else 3)
        truncated = self.time >= (2 if self.has("limit") else 15)
        cost = 0.5 if self.has("cost") else 0.1
        reward = 1.0 if terminated else -cost
        return np.array([self.cell], np.float32), reward, terminated, truncated, {}


class RecedingGoal(Curriculum):
    """The goal moves on by a cell every 400 steps, and no observation shows where it is."""

    def step(self, action):
        self.nb_steps += 1
        self.cell = max(self.cell + 2 * action - 1, 0)
        terminated = self.cell >= 3 + self.nb_steps // 400
        return np.array([self.cell], np.float32), 1.0 if terminated else -0.1, terminated, False, {}


class Bandit(gym.Env):
    """The observation shows the arm that pays best. No pull changes what follows."""

    observation_space = Box(0, 1, (2,))
    action_space = Discrete(2)

    def __init__(self, nb_pulls=50, nb_contexts=2, terminates=False):
        self.nb_pulls = nb_pulls
        self.nb_contexts = nb_contexts
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def step(self, action):
        reward = float(self.np_random.random() < (0.9 if action == self.best else 0.2))
        self.time += 1
        is_over = self.time == self.nb_pulls
        terminated = is_over and self.terminates
        return self.draw(), reward, terminated, is_over and not terminated, {}

    def draw(self):
        self.best = self.np_random.integers(self.nb_contexts)
        return np.eye(2, dtype=np.float32)[self.best]


class Endless(gym.Env):
    """It never ends. The paying action is shown `lag` steps before it counts, or never."""

    observation_space = Box(0, 1, (2,))
    action_space = Discrete(2)

    def __init__(self, lag=0):
        self.lag = lag

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cues = [0, 0]  # the latest first
        return np.eye(2, dtype=np.float32)[0], {}

    def step(self, action):
        paying = self.np_random.integers(2) if self.lag is None else self.cues[self.lag]
        self.cues = [self.np_random.integers(2), self.cues[0]]
        return np.eye(2, dtype=np.float32)[self.cues[0]], float(action == paying), False, False, {}


class Jams(gym.Env):
    """As in 2048, one move does nothing on each board, and which one is hard to see."""

    observation_space = Box(0, 1, (2,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.deal()
        return self.board, {}

    def step(self, action):
        self.time += 1
        moves = action != self.jammed
        if moves:
            self.deal()
        return self.board, float(moves), False, self.time == 50, {}

    def deal(self):
        self.board = self.np_random.random(2, np.float32)
        self.jammed = int(self.board.sum() * 1_000) % 2


def without_velocities():
    space = Box(-np.inf, np.inf, (2,))
    return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda x: x[::2], space)


gym.register("Unpaid-v0", Unpaid)
gym.register("Corridor-v0", Corridor)
