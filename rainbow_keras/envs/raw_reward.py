"""Wrappers may change the reward that an agent learns from. A run's score is the env's own."""

from typing import Any

import gymnasium as gym

from rainbow_keras.envs.make import wrapped

RAW_REWARD = "rainbow_keras.raw_reward"


class WithRawReward(gym.Wrapper):
    """`env` within `wrappers`. A step's info[RAW_REWARD] is what `env` paid during it."""

    def __init__(self, env: gym.Env, wrappers: list[Any]) -> None:
        self._meter = _Meter(env)
        super().__init__(wrapped(self._meter, wrappers))

    def step(self, action: Any) -> Any:
        self._meter.paid = 0.0
        *outcome, info = self.env.step(action)
        return *outcome, info | {RAW_REWARD: self._meter.paid}


class _Meter(gym.RewardWrapper):
    paid: Any = 0.0

    def reward(self, reward: Any) -> Any:
        self.paid += reward
        return reward

    def __getattr__(self, name: str) -> Any:
        """A wrapper reaches the env's attributes as if nothing lay between them."""
        return getattr(super().__getattribute__("env"), name)
