"""The Breakout article's `process_frame` and `GameWrapper`, which follow Sebastian Theiler's."""

import gymnasium as gym
import numpy as np
from PIL import Image

from rainbow_keras.checks import Real, Whole, flag
from rainbow_keras.envs.atari import FRAMES_PER_STEP, idle_limit, rom_name
from rainbow_keras.envs.protocols import stickiness
from rainbow_keras.type_aliases import Info, Settings

PLAYFIELD = slice(34, 194)  # the rows below the score
_NOOP = 0
_FIRE = 1


def process_frame(frame: np.ndarray, shape: tuple[int, int] = (84, 84)) -> np.ndarray:
    """Crops an Atari screen to its playfield, turns it grey, and shrinks it by nearest neighbour.

    Args:
        frame: an RGB screen of shape (210, 160, 3).
        shape: the height and width of the result.

    Returns:
        A uint8 array of shape (height, width, 1).
    """
    if np.ndim(frame) != 3 or np.shape(frame)[2] != 3 or len(frame) < PLAYFIELD.stop:
        raise ValueError(f"Expected an Atari screen of shape (210, 160, 3); got {np.shape(frame)}.")
    playfield = np.asarray(frame, np.uint8)[PLAYFIELD]
    grey = np.asarray(Image.fromarray(playfield).convert("L"))
    height, width = shape
    rows = np.arange(height) * grey.shape[0] // height
    columns = np.arange(width) * grey.shape[1] // width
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
        if sticky_actions is None:
            sticky_actions = stickiness(game)
        emulator = gym.make(
            f"ALE/{name}-v5",
            frameskip=1,
            repeat_action_probability=Real(0, 1)("sticky_actions", sticky_actions),
            render_mode="rgb_array",
        )
        super().__init__(emulator)
        self.observation_space = gym.spaces.Box(0, 255, (84, 84), np.uint8)
        self._noop_max = Whole(0)("no_op_steps", noop_max)
        self._max_idle_steps = idle_limit(max_idle_steps)
        has_fire = self.get_wrapper_attr("get_action_meanings")()[_FIRE] == "FIRE"
        self._presses_fire = flag("fire_after_life_loss", fire_after_life_loss) and has_fire
        self.life_lost = False

    def reset(
        self, *, seed: int | None = None, options: Settings | None = None
    ) -> tuple[np.ndarray, Info]:
        screen, info = self.env.reset(seed=seed)
        if (options or {}).get("no_ops", True):
            for _ in range(self.np_random.integers(self._noop_max + 1)):
                screen, *_, info = self._repeat(_NOOP)
        self._lives = info["lives"]
        self._idle_steps = 0
        self._must_fire = self._presses_fire
        self.life_lost = False
        return process_frame(screen)[..., 0], info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        if self._must_fire:
            action = _FIRE
        screen, reward, terminated, truncated, info = self._repeat(action)
        self.life_lost = info["lives"] < self._lives
        self._lives = info["lives"]
        self._must_fire = self._presses_fire and self.life_lost
        self._idle_steps = 0 if reward or self.life_lost else self._idle_steps + 1
        truncated = truncated or self._idle_steps >= self._max_idle_steps
        return process_frame(screen)[..., 0], reward, terminated, truncated, info

    def _repeat(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Holds an action for one step's frames, and sums their rewards."""
        screens = []
        total_reward = 0.0
        for _ in range(FRAMES_PER_STEP):
            screen, reward, terminated, truncated, info = self.env.step(action)
            screens.append(screen)
            total_reward += float(reward)
            if terminated or truncated:
                break
        brighter = np.max(screens[-2:], axis=0)
        return brighter, total_reward, terminated, truncated, info


class GameWrapper:
    """A game with the article's interface. `RainbowAgent.fit` and `test` take it as an env.

    Args:
        env_name: an Atari id, old or new. Every step is four frames, whatever the id says.
        no_op_steps: an evaluation opens with up to this many idle steps.
        history_length: frames in `state`, which is (84, 84, history_length) with the newest last.
        fire_after_life_loss: press FIRE for the player at the start, and after each lost life.

    Example:
        game = GameWrapper("BreakoutDeterministic-v4")
        game.reset()
        frame, reward, ended, life_lost = game.step(1)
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
        """Starts a game, and returns its `state`: the first frame, repeated.

        Args:
            evaluation: whether to open with a random number of idle steps.
            seed: seeds that number and the emulator.
        """
        frame, _ = self.env.reset(seed=seed, options={"no_ops": evaluation})
        self.state = np.repeat(frame[..., None], self.history_length, axis=2)
        return self.state

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool]:
        """Plays one action for four frames.

        Args:
            action: an index into the game's minimal action set.

        Returns:
            The processed frame, the raw reward, whether the game ended, and `life_lost`.
        """
        if self.state is None:
            raise RuntimeError("Call reset() before step().")
        frame, reward, terminated, truncated, _ = self.env.step(action)
        self.state = np.concatenate([self.state[..., 1:], frame[..., None]], axis=2)
        return frame[..., None], reward, terminated or truncated, self.life_lost

    def render(self) -> np.ndarray:
        """The screen, in colour."""
        return np.asarray(self.env.render())

    def close(self) -> None:
        """Closes the emulator."""
        self.env.close()

    def as_env(self) -> ArticleEnv:
        """What an agent plays: single frames, which it stacks by its own `window_length`."""
        return self.env
