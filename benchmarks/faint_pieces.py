"""A pixel task that is hard to see: small, faint pieces on a bright, patterned background."""

import gymnasium as gym
import numpy as np

CELLS = 8  # across and down
CELL = 6  # pixels
PIECE = 3  # pixels
CONTRAST = 10  # of 255
STEP_COST = 0.05
MOVES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


class FaintPieces(gym.Env):
    """Walk the darker piece to the brighter one, which pays 1. Each step costs a little."""

    observation_space = gym.spaces.Box(0, 255, (CELLS * CELL, CELLS * CELL, 3), np.uint8)
    action_space = gym.spaces.Discrete(len(MOVES))
    background = np.random.default_rng(0).integers(150, 245, observation_space.shape)

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        cells = self.np_random.choice(CELLS**2, 2, replace=False)
        self.walker, self.goal = np.transpose(np.divmod(cells, CELLS))
        return self.observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.walker = np.clip(self.walker + MOVES[action], 0, CELLS - 1)
        arrived = bool((self.walker == self.goal).all())
        return self.observe(), arrived - STEP_COST, arrived, False, {}

    def observe(self) -> np.ndarray:
        picture = self.background.copy()
        for (top, left), change in ((CELL * self.walker, -CONTRAST), (CELL * self.goal, CONTRAST)):
            picture[top : top + PIECE, left : left + PIECE] += change
        return picture.astype(np.uint8)

    def optimum(self, seed: int) -> float:
        """The score of the shortest walk from this start."""
        self.reset(seed=seed)
        return float(1 - STEP_COST * np.abs(self.walker - self.goal).sum())


gym.register("FaintPieces-v0", f"{__name__}:FaintPieces", max_episode_steps=40)

if __name__ == "__main__":
    print(f"The optimum: {np.mean([FaintPieces().optimum(s) for s in range(1_000, 1_100)]):.3f}")
