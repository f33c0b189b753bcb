"""Any Atari game on ale-py's native vector env, which emulates in its own threads."""

import math
import os
import re
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from ale_py.vector_env import AtariVectorEnv
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from rainbow_keras.checks import Real, Whole, flag, nearest, sizes
from rainbow_keras.envs.old_ids import resolve
from rainbow_keras.envs.protocols import stickiness
from rainbow_keras.settings.values import MOST_ENVS
from rainbow_keras.type_aliases import Info, Settings

FRAMES_PER_STEP = 4
SCREEN = (210, 160)
_FIRE = 1  # in the minimal action set of every game that has it

# Observations, rewards, terminated, truncated and info.
Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]


class AtariEnvs(gym.vector.VectorEnv):
    """Whole games with raw rewards. An observation is one grey frame, the brighter of the last two.

    The agent stacks the frames. Its `clip_rewards` and `terminal_on_life_loss` do the rest of the
    usual preprocessing, so that scores stay those of whole games.

    Args:
        game: an id such as "ALE/Breakout-v5", or a ROM's name such as "breakout".
        nb_envs: games played at once.
        noop_max: each game opens with fewer than this many idle frames, drawn at random.
        sticky_actions: the chance that a frame repeats the previous action. By default it is 0.25,
            or 0 for an id that ends in -v4.
        fire_after_life_loss: press FIRE for the agent at the start, and after each lost life.
        frame_size: the height and width to which the screen is shrunk.
        crop: the rows and columns of that to keep, as (top, bottom, left, right).
        max_idle_steps: truncates a game after this many steps with no reward and no lost life.
            Any game ends after 27,000 steps.
        render_mode: "rgb_array" to be able to film the first game, in colour.

    Example:
        envs = AtariEnvs("ALE/Pong-v5", nb_envs=8)
        frames, info = envs.reset(seed=0)
    """

    has_time_limit = True

    def __init__(
        self,
        game: str = "ALE/Breakout-v5",
        nb_envs: int = 1,
        *,
        noop_max: int = 30,
        sticky_actions: float | None = None,
        fire_after_life_loss: bool = False,
        frame_size: Sequence[int] = (84, 84),
        crop: Sequence[int] | None = None,
        max_idle_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = Whole(1, MOST_ENVS)("nb_envs", nb_envs)
        self.render_mode = render_mode
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED, "render_fps": 30}
        self._max_idle_steps = idle_limit(max_idle_steps)
        height, width = _checked_frame_size(frame_size)
        top, bottom, left, right = _checked_crop(crop, height, width)
        # The native env gives (envs, stacked frames, height, width), with a stack of one here.
        self._crop = np.s_[:, 0, top:bottom, left:right]
        rom = rom_name(game)
        self._presses_fire = flag("fire_after_life_loss", fire_after_life_loss) and _has_fire(rom)
        if sticky_actions is None:
            sticky_actions = stickiness(game)
        options: Settings = {
            "noop_max": Whole(0)("noop_max", noop_max),
            "repeat_action_probability": Real(0, 1)("sticky_actions", sticky_actions),
            "frameskip": FRAMES_PER_STEP,
            "stack_num": 1,
            "reward_clipping": False,
            "use_fire_reset": False,
            # This variable holds an actor's or a sweep job's share of the cores. 0 takes them all.
            "num_threads": int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0),
        }
        self._games = AtariVectorEnv(rom, nb_envs, img_height=height, img_width=width, **options)
        # The native env cannot render, so a second emulator plays the first game again in colour.
        self._colour_game = None
        if render_mode == "rgb_array":
            self._colour_game = AtariVectorEnv(
                rom, 1, img_height=SCREEN[0], img_width=SCREEN[1], grayscale=False, **options
            )
        self._screen = np.zeros((*SCREEN, 3), np.uint8)

        shape = (bottom - top, right - left)
        self.single_observation_space = gym.spaces.Box(0, 255, shape, np.uint8)
        self.single_action_space = self._games.single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lives = np.zeros(self.num_envs, int)
        self._idle_steps = np.zeros(self.num_envs, int)
        self._must_fire = np.zeros(self.num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: Settings | None = None
    ) -> tuple[np.ndarray, Info]:
        """Starts new games, and returns every env's frame and an info with its lives.

        Args:
            seed: the first env's seed. The others get the numbers that follow it.
            options: may hold a `reset_mask`, which is True for each env to reset.
        """
        reset_mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        if seed is None and options is None:
            # Left to themselves, the first game and its colour copy would draw different seeds.
            seed = int(self.np_random.integers(2**30))
        frames, info = self._games.reset(seed=seed, options={"reset_mask": reset_mask})
        if self._colour_game is not None and reset_mask[0]:
            screens, _ = self._colour_game.reset(seed=seed)
            self._screen = screens[0, 0]
        self._lives[reset_mask] = info["lives"][reset_mask]
        self._idle_steps[reset_mask] = 0
        self._must_fire[reset_mask] = self._presses_fire
        return frames[self._crop], {"lives": info["lives"]}

    def step(self, actions: np.ndarray) -> Step:
        """Takes a step in every env, and returns Gymnasium's five results.

        Args:
            actions: an action for each env.
        """
        self.send(actions)
        return self.recv()

    def send(self, actions: np.ndarray) -> None:
        """Starts a step, and returns while the emulators work on it.

        Args:
            actions: an action for each env.
        """
        actions = np.where(self._must_fire, _FIRE, actions).astype(np.int64)
        self._games.send(actions)
        if self._colour_game is not None:
            screens, *_ = self._colour_game.step(actions[:1])
            self._screen = screens[0, 0]

    def recv(self) -> Step:
        """Waits for the step that `send` started, and returns its results."""
        frames, rewards, terminated, truncated, info = self._games.recv()
        life_lost = info["lives"] < self._lives
        self._lives = info["lives"].copy()
        self._must_fire = life_lost & self._presses_fire
        self._idle_steps = np.where(life_lost | (rewards != 0), 0, self._idle_steps + 1)
        truncated = truncated | (self._idle_steps >= self._max_idle_steps)
        return frames[self._crop], rewards, terminated, truncated, {"lives": info["lives"]}

    def render(self) -> tuple[np.ndarray]:
        """The first game's screen, in colour."""
        return (self._screen,)


def idle_limit(max_idle_steps: int | None) -> float:
    """The checked limit, which is infinite for None."""
    return math.inf if max_idle_steps is None else Whole()("max_idle_steps", max_idle_steps)


def rom_name(game: str) -> str:
    """The ROM's name, such as "space_invaders", from an env's id or a game's name."""
    spec = gym.registry.get(resolve(game)[0])
    in_snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", game).lower()
    rom = spec.kwargs.get("game") if spec else in_snake_case
    if rom not in roms.get_all_rom_ids():
        bare_name = game.removeprefix("ALE/").partition("-")[0].lower()
        hint = nearest(bare_name, roms.get_all_rom_ids())
        raise ValueError(f"{game!r} is not an Atari game, such as 'ALE/Breakout-v5'.{hint}")
    ALEInterface.setLoggerMode(LoggerMode.Error)  # Loading a ROM would print a banner.
    return str(rom)


def _has_fire(rom: str) -> bool:
    emulator: Any = ALEInterface()
    emulator.loadROM(roms.get_rom_path(rom))
    return emulator.getMinimalActionSet()[_FIRE].name == "FIRE"


def _checked_frame_size(frame_size: Sequence[int]) -> tuple[int, ...]:
    size = sizes("frame_size", frame_size)
    if len(size) != 2:
        raise ValueError(f"frame_size must be (height, width); got {frame_size!r}.")
    return size


def _checked_crop(crop: Sequence[int] | None, height: int, width: int) -> Sequence[int]:
    """The top, bottom, left and right of what to keep."""
    if crop is None:
        return 0, height, 0, width
    if len(crop) == 4:
        top, bottom, left, right = crop
        if 0 <= top < bottom <= height and 0 <= left < right <= width:
            return crop
    raise ValueError(
        f"crop must be (top, bottom, left, right) within {(height, width)}; got {crop!r}."
    )
