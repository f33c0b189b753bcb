"""Envs for the command-line tests, as `--env troubled:Name-v0`."""

import os
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
from toys import Counting


class Chatty(Counting):
    """Prints, and scores its reset seed."""

    def step(self, action):
        print("chatter")
        observation, _, *rest = super().step(action)
        return observation, self.np_random_seed % 1_000 / 5, *rest


class Crashes(Counting):
    def step(self, action):
        os.kill(os.getpid(), signal.SIGKILL)


class Raises(Counting):
    def step(self, action):
        raise RuntimeError("the env broke")


class KillsItsWorker(Counting):
    """In a sweep on Ray, ends the worker that started its run, and notes each time at home."""

    def step(self, action):
        if self.episode > 1:
            with Path("~/kills").expanduser().open("a") as kills:
                kills.write("x")
            os.kill(os.getppid(), signal.SIGKILL)
            os._exit(1)
        return super().step(action)


class DrawsIfMadeTo(Counting):
    """Like flappy-bird-gymnasium. Like highway-env, it draws nothing on SDL's dummy driver."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode
        if render_mode is not None:
            self.canvas = np.full((8, 8, 3), 200, np.uint8)

    def render(self):
        return self.canvas * (os.environ.get("SDL_VIDEODRIVER") != "dummy")


class DrawsRegardless(DrawsIfMadeTo):
    def __init__(self):
        super().__init__("rgb_array")
        self.render_mode = None


class Shaping(gym.Wrapper):
    def step(self, action):
        observation, _, *rest = self.env.step(action)
        return observation, -1.0, *rest


for kind in (Counting, Chatty, Crashes, Raises, KillsItsWorker, DrawsIfMadeTo, DrawsRegardless):
    gym.register(f"{kind.__name__}-v0", kind)
