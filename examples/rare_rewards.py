"""Two tasks whose reward random play never finds: Deep Sea, and flipping bits."""

import gymnasium as gym
import numpy as np


class DeepSea(gym.Env):
    """bsuite's task (Osband et al., 2020). A diver sinks a row at each step, left or right.

    Only the bottom right corner pays, and each move to the right costs a little. Which action goes
    right differs from cell to cell, so holding one is no help. The best score is 0.99.
    """

    action_space = gym.spaces.Discrete(2)

    def __init__(self, size: int = 20, layout_seed: int = 0) -> None:
        self.size = size
        self.observation_space = gym.spaces.Box(0, 1, (size, size))
        self._right = np.random.default_rng(layout_seed).integers(2, size=(size, size))

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row = 0
        self.column = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        last = self.size - 1
        reward = 0.0
        if action == self._right[self.row, self.column]:
            reward = float(self.column == last) - 0.01 / self.size
            self.column = min(self.column + 1, last)
        else:
            self.column = max(self.column - 1, 0)
        self.row += 1
        return self._observe(), reward, self.row == self.size, False, {}

    def _observe(self) -> np.ndarray:
        cells = np.zeros((self.size, self.size), np.float32)
        if self.row < self.size:
            cells[self.row, self.column] = 1
        return cells


class BitFlipping(gym.Env):
    """A goal env (Andrychowicz et al., 2017). Each action flips a bit, and each miss costs 1."""

    def __init__(self, nb_bits: int = 15) -> None:
        bits = gym.spaces.MultiBinary(nb_bits)
        self.observation_space = gym.spaces.Dict(
            observation=bits, achieved_goal=bits, desired_goal=bits
        )
        self.action_space = gym.spaces.Discrete(nb_bits)
        self.nb_bits = nb_bits

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.bits, self.goal = self.np_random.integers(2, size=(2, self.nb_bits), dtype=np.int8)
        self.nb_steps = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        self.bits = self.bits.copy()
        self.bits[action] ^= 1
        self.nb_steps += 1
        reward = self.compute_reward(self.bits, self.goal, {})
        terminated = self.compute_terminated(self.bits, self.goal, {})
        return self._observe(), reward, terminated, self.nb_steps == self.nb_bits, {}

    def compute_reward(
        self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict
    ) -> float:
        return 0.0 if np.array_equal(achieved_goal, desired_goal) else -1.0

    def compute_terminated(
        self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: dict
    ) -> bool:
        return np.array_equal(achieved_goal, desired_goal)

    def _observe(self) -> dict:
        return {"observation": self.bits, "achieved_goal": self.bits, "desired_goal": self.goal}


gym.register("DeepSea-v0", f"{__name__}:DeepSea")
gym.register("BitFlipping-v0", f"{__name__}:BitFlipping")
