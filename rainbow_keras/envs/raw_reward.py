"""Wrappers may change the reward that an agent learns from. A run's score is the env's own."""

from collections.abc import Sequence
from typing import SupportsFloat

import gymnasium as gym

from rainbow_keras.envs.make import WrapperSpec, wrapped
from rainbow_keras.type_aliases import EnvAction, Info, Observation

RAW_REWARD = "rainbow_keras.raw_reward"


class WithRawReward(gym.Wrapper):
    """`env` within `wrappers`. A step's info[RAW_REWARD] is what `env` paid during it."""

    def __init__(self, env: gym.Env, wrappers: Sequence[WrapperSpec]) -> None:
        self._counter = _RewardCounter(env)
        super().__init__(wrapped(self._counter, wrappers))

    def step(self, action: EnvAction) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        self._counter.total = 0.0
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, info | {RAW_REWARD: self._counter.total}


class _RewardCounter(gym.RewardWrapper):
    """Adds up the rewards, because a wrapper that skips frames takes several steps in one."""

    total = 0.0

    def reward(self, reward: float) -> float:  # type: ignore[override]
        self.total += reward
        return reward

    def __getattr__(self, name: str) -> object:
        """The user's wrappers reach the env's attributes as if this one were not there."""
        return getattr(super().__getattribute__("env"), name)
