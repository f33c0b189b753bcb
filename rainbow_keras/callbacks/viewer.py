"""Watching the agent: in a window, in a notebook, or as a GIF."""

import base64
import inspect
import os
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image
from rl.callbacks import Callback

from rainbow_keras.envs.variables import variables
from rainbow_keras.figures import Shown
from rainbow_keras.files import PathLike, atomic

_GIF_SIDE = 320  # pixels, at most
GIF_FRAMES = 2_000  # at most: a long game of Breakout. It bounds the RAM that filming takes.
_USE_RECORD = "agent.record(env, 'out.gif') writes a GIF; visualize=False silences this."
_NO_FRAMES = "The env draws no frames. Make it with render_mode='rgb_array'."
# With no display, SDL complains while it looks for a screen and speakers.
_HEADLESS = {"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy"}


class Gif(Shown):
    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="The agent playing" src="data:image/gif;base64,{data}">'


class _Camera(Callback):
    """Shows a picture for each round of steps, of the env or the first of a vector env."""

    _is_on, _nb_steps = True, 0

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if self._is_on and self._nb_steps % getattr(self.env, "num_envs", 1) == 0:
            try:
                self.show()
            except Exception as error:  # with no display, envs and pygame raise all kinds
                self.fail(error)
        self._nb_steps += 1

    def show(self) -> None:
        raise NotImplementedError

    def fail(self, error: Exception) -> None:
        self._is_on = False
        warnings.warn(f"Nothing is shown, because of {error!r}. {_USE_RECORD}", stacklevel=2)


class Recorder(_Camera):
    def __init__(self, env: Any, path: PathLike, nb_frames: int = GIF_FRAMES) -> None:
        super().__init__()
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"The video is a GIF, so its name must end in .gif; got {path}.")
        if not _can_draw(env):
            raise ValueError(_NO_FRAMES)
        self._path, self._nb_frames = path, nb_frames
        self.frames: list[Image.Image] = []

    def show(self) -> None:
        frame = Image.fromarray(_draw(self.env))
        frame.thumbnail((_GIF_SIDE, _GIF_SIDE))
        self.frames.append(frame.quantize(64))
        self._is_on = len(self.frames) < self._nb_frames

    def fail(self, error: Exception) -> None:
        raise error

    def save(self) -> Gif:
        first, *rest = self.frames
        duration = max(20, 1000 // _fps(self.env))  # browsers slow down anything shorter
        with atomic(self._path) as partial:
            first.save(partial, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return Gif(self._path)


class _NotebookViewer(Recorder):
    fail = _Camera.fail

    def on_train_end(self, logs: Any = None) -> None:
        if self.frames:
            with tempfile.TemporaryDirectory() as folder:
                self._path = Path(folder, self._path)
                sys.modules["IPython"].display.display(self.save())


class _Window(_Camera):
    def on_train_begin(self, logs: Any = None) -> None:
        import pygame

        self._pygame, self._clock = pygame, pygame.time.Clock()
        self._screen: Any = None

    def show(self) -> None:
        pygame = self._pygame
        picture = pygame.surfarray.make_surface(_draw(self.env).swapaxes(0, 1))
        self._screen = self._screen or pygame.display.set_mode(picture.get_size())
        self._screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(_fps(self.env))
        if pygame.event.get(pygame.QUIT):
            self.on_train_end()

    def on_train_end(self, logs: Any = None) -> None:
        self._is_on = False
        self._pygame.display.quit()


class _OwnRender(_Camera):
    """Calls the env's `render` after each step, as keras-rl does. It may print or open a window."""

    on_step_begin, on_action_end = Callback.on_step_begin, _Camera.on_step_begin

    def show(self) -> None:
        env: Any = getattr(self.env, "unwrapped", self.env)
        takes_mode = "mode" in inspect.signature(env.render).parameters
        env.render(**({"mode": "human"} if takes_mode else {}))


def viewer(env: Any) -> list[Callback]:
    """The callbacks that `visualize=True` stands for, here."""
    if getattr(env, "render_mode", None) == "human":
        return []  # the env shows itself
    base = getattr(env, "unwrapped", env)
    has_own_render = getattr(type(base), "render", gym.Env.render) is not gym.Env.render
    if _can_draw(env) and in_notebook():
        return [_NotebookViewer(env, "shown.gif")]
    if _can_draw(env) and _has_display():
        return [_Window()]
    if has_own_render and not _can_draw(env) and not hasattr(env, "num_envs"):
        return [_OwnRender()]
    cause = "the env draws no frames" if _has_display() else "there is no display"
    warnings.warn(f"Nothing is shown, because {cause}. {_USE_RECORD}", stacklevel=3)
    return []


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def _has_display() -> bool:
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _can_draw(env: Any) -> bool:
    mode = getattr(env, "render_mode", None)
    if mode is None and isinstance(env, gym.Env):
        return "rgb_array" in env.metadata.get("render_modes", ())
    return mode == "rgb_array"


def _draw(env: Any) -> np.ndarray:
    with variables({} if _has_display() else _HEADLESS):
        frames = _render_unprepared(env.unwrapped) if env.render_mode is None else env.render()
    return np.asarray(frames[0] if hasattr(env, "num_envs") else frames)


def _render_unprepared(base: gym.Env) -> Any:
    """Scripts from before Gymnasium choose no render mode, so lend the env one."""
    try:
        base.render_mode = "rgb_array"
        return np.asarray(base.render(), np.uint8)
    except Exception as error:
        raise ValueError(_NO_FRAMES) from error
    finally:
        base.render_mode = None


def _fps(env: Any) -> int:
    return int(getattr(env, "metadata", {}).get("render_fps") or 30)
