"""Envs for the command-line tests, as `--env troubled:Name-v0`."""

import os
import signal

import gymnasium as gym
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


for kind in (Counting, Chatty, Crashes, Raises):
    gym.register(f"{kind.__name__}-v0", kind)
