"""The Breakout article's `process_frame` and `GameWrapper`, which follow Sebastian Theiler's."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rainbow_keras.checks import Real, Whole, flag
from rainbow_keras.envs.atari import FRAMES_PER_STEP, idle_limit, rom_name
from rainbow_keras.envs.protocols import stickiness

PLAYFIELD = slice(34, 194)  # the rows below the score
_NOOP, _FIRE = 0, 1


def process_frame(frame: np.ndarray, shape: tuple[int, int] = (84, 84)) -> np.ndarray:
    """An RGB screen as grey uint8 of shape (*shape, 1): the playfield, by nearest neighbour."""
    if np.ndim(frame) != 3 or np.shape(frame)[2] != 3 or len(frame) < PLAYFIELD.stop:
        raise ValueError(f"Expected an Atari screen of shape (210, 160, 3); got {np.shape(frame)}.")
    grey = np.asarray(Image.fromarray(np.asarray(frame, np.uint8)[PLAYFIELD]).convert("L"))
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(shape, grey.shape, strict=True)
    )
    return grey[rows][:, columns, None]


class ArticleEnv(gym.Wrapper):
    """The article's game as a Gymnasium env, one processed frame at a time.

    `BreakoutDeterministic-v4` skipped four frames inside the emulator. This skips them itself, to
    take the brighter of the last two, since many games draw their objects on alternate frames.
    """

    def __init__(
        self,
        game: str,
        noop_max: int = 10,
        sticky_actions: float | None = None,
        fire_after_life_loss: bool = False,
        max_idle_steps: int | None = 2_000,
    ) -> None:
        name = "".join(word.capitalize() for word in rom_name(game).split("_"))
        sticky = stickiness(game) if sticky_actions is None else sticky_actions
        sticky = Real(0, 1)("sticky_actions", sticky)
        options = {"frameskip": 1, "repeat_action_probability": sticky, "render_mode": "rgb_array"}
        super().__init__(gym.make(f"ALE/{name}-v5", **options))  # type: ignore[arg-type]
        self.observation_space = gym.spaces.Box(0, 255, (84, 84), np.uint8)
        self._noop_max = Whole(0)("no_op_steps", noop_max)
        self._max_idle_steps = idle_limit(max_idle_steps)
        has_fire = self.get_wrapper_attr("get_action_meanings")()[_FIRE] == "FIRE"
        self._fires = flag("fire_after_life_loss", fire_after_life_loss) and has_fire
        self.life_lost = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        screen, info = self.env.reset(seed=seed)
        if (options or {}).get("no_ops", True):
            for _ in range(self.np_random.integers(self._noop_max + 1)):
                screen, *_, info = self._skip(_NOOP)
        self._lives, self._idle_steps = info["lives"], 0
        self._must_fire, self.life_lost = self._fires, False
        return process_frame(screen)[..., 0], info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        screen, reward, terminated, truncated, info = self._skip(
            _FIRE if self._must_fire else action
        )
        self.life_lost, self._lives = info["lives"] < self._lives, info["lives"]
        self._must_fire = self._fires and self.life_lost
        self._idle_steps = 0 if reward or self.life_lost else self._idle_steps + 1
        truncated = truncated or self._idle_steps >= self._max_idle_steps
        return process_frame(screen)[..., 0], reward, terminated, truncated, info

    def _skip(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        screens, total = [], 0.0
        for _ in range(FRAMES_PER_STEP):
            screen, reward, terminated, truncated, info = self.env.step(action)
            screens.append(screen)
            total += float(reward)
            if terminated or truncated:
                break
        return np.max(screens[-2:], axis=0), total, terminated, truncated, info


class GameWrapper:
    """A game with the article's interface. `RainbowAgent.fit` and `test` take it as an env.

    Args:
        env_name: an Atari id, old or new. Every step is four frames, whatever the id says.
        no_op_steps: an evaluation opens with up to this many idle steps.
        history_length: frames in `state`, which is (84, 84, history_length) with the newest last.
        fire_after_life_loss: press FIRE for the player at the start, and after each lost life.
    """

    def __init__(
        self,
        env_name: str = "BreakoutDeterministic-v4",
        no_op_steps: int = 10,
        history_length: int = 4,
        *,
        fire_after_life_loss: bool = False,
    ) -> None:
        self.history_length = Whole()("history_length", history_length)
        self.env = ArticleEnv(env_name, no_op_steps, fire_after_life_loss=fire_after_life_loss)
        self.state: np.ndarray | None = None

    @property
    def life_lost(self) -> bool:
        """Whether the last step cost a life. Running out of time does not."""
        return self.env.life_lost

    def reset(self, evaluation: bool = False, *, seed: int | None = None) -> np.ndarray:
        frame, _ = self.env.reset(seed=seed, options={"no_ops": evaluation})
        self.state = np.repeat(frame[..., None], self.history_length, axis=2)
        return self.state

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool]:
        """Returns the processed frame, the raw reward, whether the game ended, and `life_lost`."""
        if self.state is None:
            raise RuntimeError("Call reset() before step().")
        frame, reward, terminated, truncated, _ = self.env.step(action)
        self.state = np.concatenate([self.state[..., 1:], frame[..., None]], axis=2)
        return frame[..., None], reward, terminated or truncated, self.life_lost

    def render(self) -> Any:
        """The screen, in colour."""
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def as_env(self) -> ArticleEnv:
        """What an agent plays: single frames, which it stacks by its own `window_length`."""
        return self.env
