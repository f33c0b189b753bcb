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
from rainbow_keras.envs.make import resolve
from rainbow_keras.envs.protocols import stickiness
from rainbow_keras.settings.values import MOST_ENVS

FRAMES_PER_STEP = 4
SCREEN = (210, 160)
_FIRE = 1  # in the minimal action set of every game that has it

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]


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
        self._window, (height, width) = _crop_window(frame_size, crop)
        rom = rom_name(game)
        self._fires = flag("fire_after_life_loss", fire_after_life_loss) and _has_fire(rom)
        sticky = stickiness(game) if sticky_actions is None else sticky_actions
        rules: dict[str, Any] = {
            "noop_max": Whole(0)("noop_max", noop_max),
            "repeat_action_probability": Real(0, 1)("sticky_actions", sticky),
            "frameskip": FRAMES_PER_STEP,
            "stack_num": 1,
            "reward_clipping": False,
            "use_fire_reset": False,
            # An actor or a sweep's job has a share of the cores. 0 takes them all.
            "num_threads": int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0),
        }
        self._games = AtariVectorEnv(rom, nb_envs, img_height=height, img_width=width, **rules)
        # The native env cannot render, so a twin in colour replays the first game.
        self._twin = None
        if render_mode == "rgb_array":
            rules |= {"img_height": SCREEN[0], "img_width": SCREEN[1], "grayscale": False}
            self._twin = AtariVectorEnv(rom, 1, **rules)
        self._picture = np.zeros((*SCREEN, 3), np.uint8)

        shape = np.empty((1, 1, height, width))[self._window].shape[1:]
        self.single_observation_space = gym.spaces.Box(0, 255, shape, np.uint8)
        self.single_action_space = self._games.single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lives = np.zeros(self.num_envs, int)
        self._idle_steps = np.zeros(self.num_envs, int)
        self._must_fire = np.zeros(self.num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        lanes = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        if seed is None and options is None:
            seed = int(self.np_random.integers(2**30))  # the twin needs the same seed
        frames, info = self._games.reset(seed=seed, options={"reset_mask": lanes})
        if self._twin is not None and lanes[0]:
            self._picture = self._twin.reset(seed=seed)[0][0, 0]
        self._lives[lanes] = info["lives"][lanes]
        self._idle_steps[lanes] = 0
        self._must_fire[lanes] = self._fires
        return frames[self._window], {"lives": info["lives"]}

    def step(self, actions: np.ndarray) -> Step:
        self.send(actions)
        return self.recv()

    def send(self, actions: np.ndarray) -> None:
        """Starts a step, and returns while the emulators work on it."""
        actions = np.where(self._must_fire, _FIRE, actions).astype(np.int64)
        self._games.send(actions)
        if self._twin is not None:
            self._picture = self._twin.step(actions[:1])[0][0, 0]

    def recv(self) -> Step:
        frames, rewards, terminated, truncated, info = self._games.recv()
        life_lost = info["lives"] < self._lives
        self._lives = info["lives"].copy()
        self._must_fire = life_lost & self._fires
        self._idle_steps = np.where(life_lost | (rewards != 0), 0, self._idle_steps + 1)
        truncated = truncated | (self._idle_steps >= self._max_idle_steps)
        return frames[self._window], rewards, terminated, truncated, {"lives": info["lives"]}

    def render(self) -> tuple[np.ndarray]:
        return (self._picture,)


def idle_limit(max_idle_steps: int | None) -> float:
    return math.inf if max_idle_steps is None else Whole()("max_idle_steps", max_idle_steps)


def rom_name(game: str) -> str:
    spec = gym.registry.get(resolve(game)[0])
    rom = spec.kwargs.get("game") if spec else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", game).lower()
    if rom not in roms.get_all_rom_ids():
        hint = nearest(game.removeprefix("ALE/").partition("-")[0].lower(), roms.get_all_rom_ids())
        raise ValueError(f"{game!r} is not an Atari game, such as 'ALE/Breakout-v5'.{hint}")
    ALEInterface.setLoggerMode(LoggerMode.Error)  # or loading it prints a banner
    return str(rom)


def _has_fire(rom: str) -> bool:
    emulator: Any = ALEInterface()
    emulator.loadROM(roms.get_rom_path(rom))
    return emulator.getMinimalActionSet()[_FIRE].name == "FIRE"


def _crop_window(frame_size: Any, crop: Any) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    """The index that takes (envs, 1, height, width) to cropped frames, and the checked size."""
    size = sizes("frame_size", frame_size)
    if len(size) != 2:
        raise ValueError(f"frame_size must be (height, width); got {frame_size!r}.")
    edges = (0, size[0], 0, size[1]) if crop is None else tuple(crop)
    if len(edges) != 4 or not (
        0 <= edges[0] < edges[1] <= size[0] and 0 <= edges[2] < edges[3] <= size[1]
    ):
        raise ValueError(f"crop must be (top, bottom, left, right) within {size}; got {crop!r}.")
    return np.s_[:, 0, edges[0] : edges[1], edges[2] : edges[3]], size
