"""A small env of your own: move a paddle under falling balls. Its id is catch:Catch-v0."""

import gymnasium as gym
import numpy as np

SIZE = 7  # cells, across and down
NB_BALLS = 10


class Catch(gym.Env):
    """+1 for each ball caught, and -1 for each one missed. The actions are left, stay and right."""

    observation_space = gym.spaces.Box(0, 1, (4,))
    action_space = gym.spaces.Discrete(3)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)  # seeds self.np_random
        self.paddle = SIZE // 2
        self.balls_left = NB_BALLS
        self.drop_ball()
        return self.observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        move = action - 1  # -1, 0 or 1
        self.paddle = min(max(self.paddle + move, 0), SIZE - 1)
        self.row += 1
        reward = 0.0
        if self.row == SIZE - 1:
            reward = 1.0 if self.paddle == self.column else -1.0
            self.balls_left -= 1
            self.drop_ball()
        # The game is over by its own rules, so that is a termination, not a truncation.
        return self.observe(), reward, self.balls_left == 0, False, {}

    def drop_ball(self) -> None:
        self.row = 0
        self.column = int(self.np_random.integers(SIZE))

    def observe(self) -> np.ndarray:
        """All that the future depends on, scaled to [0, 1]."""
        places = np.array([self.row, self.column, self.paddle]) / (SIZE - 1)
        return np.append(places, self.balls_left / NB_BALLS).astype(np.float32)

    def render(self) -> np.ndarray:
        picture = np.full((SIZE, SIZE, 3), 255, np.uint8)
        picture[self.row, self.column] = (213, 94, 0)
        picture[-1, self.paddle] = (0, 114, 178)
        return picture.repeat(24, axis=0).repeat(24, axis=1)


gym.register("Catch-v0", f"{__name__}:Catch")
