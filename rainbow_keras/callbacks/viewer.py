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

from rainbow_keras.files import PathLike, atomic

_GIF_SIDE = 320  # pixels, at most
GIF_FRAMES = 2_000  # at most: a long game of Breakout. It bounds the RAM that filming takes.


class Gif:
    """A GIF on disk. It works as a path, and a notebook shows it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="The agent playing" src="data:image/gif;base64,{data}">'


class Recorder(Callback):
    """Films the env, or the first of a vector env."""

    def __init__(self, env: Any, path: PathLike, nb_frames: int = GIF_FRAMES) -> None:
        super().__init__()
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"The video is a GIF, so its name must end in .gif; got {path}.")
        if not _can_draw(env):
            raise ValueError("The env draws no frames. Make it with render_mode='rgb_array'.")
        self._path = path
        self._nb_frames = nb_frames
        self.frames: list[Image.Image] = []

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if len(self.frames) < self._nb_frames and _starts_round(self):
            frame = Image.fromarray(_draw(self.env))
            frame.thumbnail((_GIF_SIDE, _GIF_SIDE))
            self.frames.append(frame.quantize(64))

    def save(self) -> Gif:
        first, *rest = self.frames
        duration = max(20, 1000 // _fps(self.env))  # browsers slow down anything shorter
        with atomic(self._path) as partial:
            first.save(partial, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return Gif(self._path)


class _NotebookViewer(Recorder):
    def __init__(self, env: Any) -> None:
        super().__init__(env, "shown.gif")

    def on_train_end(self, logs: Any = None) -> None:
        if self.frames:
            with tempfile.TemporaryDirectory() as folder:
                self._path = Path(folder, "shown.gif")
                sys.modules["IPython"].display.display(self.save())


class _Window(Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        self._pygame = pygame
        self._clock = pygame.time.Clock()
        self._screen: Any = None
        self._is_closed = False

    def on_step_begin(self, step: int, logs: Any = None) -> None:
        if self._is_closed or not _starts_round(self):
            return
        pygame = self._pygame
        picture = pygame.surfarray.make_surface(_draw(self.env).swapaxes(0, 1))
        try:
            self._screen = self._screen or pygame.display.set_mode(picture.get_size())
        except pygame.error as error:
            warnings.warn(f"Cannot open a window ({error}). {_USE_RECORD}", stacklevel=2)
            self._is_closed = True
            return
        self._screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(_fps(self.env))
        if pygame.event.get(pygame.QUIT):
            self.on_train_end()

    def on_train_end(self, logs: Any = None) -> None:
        self._is_closed = True
        self._pygame.display.quit()


class _OwnRender(Callback):
    """Calls the env's `render` after each step, as keras-rl does. It may print or open a window."""

    has_failed = False

    def on_action_end(self, action: Any, logs: Any = None) -> None:
        if self.has_failed:
            return
        env: Any = getattr(self.env, "unwrapped", self.env)
        takes_mode = "mode" in inspect.signature(env.render).parameters
        try:
            env.render(**({"mode": "human"} if takes_mode else {}))
        except Exception as error:  # old envs raise all kinds of errors without a display
            self.has_failed = True
            warnings.warn(f"Nothing is shown, because render() raised {error!r}.", stacklevel=2)


_USE_RECORD = "agent.record(env, 'out.gif') writes a GIF; visualize=False silences this."


def viewer(env: Any) -> list[Callback]:
    """The callbacks that `visualize=True` stands for, here."""
    if getattr(env, "render_mode", None) == "human":
        return []  # the env shows itself
    if _can_draw(env) and in_notebook():
        return [_NotebookViewer(env)]
    has_display = _has_display()
    if has_display and _can_draw(env):
        return [_Window()]
    base = getattr(env, "unwrapped", env)
    has_own_render = getattr(type(base), "render", gym.Env.render) is not gym.Env.render
    if has_own_render and not _can_draw(env) and not hasattr(env, "num_envs"):
        return [_OwnRender()]
    cause = "the env draws no frames" if has_display else "there is no display"
    warnings.warn(f"Nothing is shown, because {cause}. {_USE_RECORD}", stacklevel=3)
    return []


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def _has_display() -> bool:
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _starts_round(callback: Any) -> bool:
    """A vector env calls each step hook once per env, and one picture a round is enough."""
    callback.nb_calls = getattr(callback, "nb_calls", 0) + 1
    return (callback.nb_calls - 1) % getattr(callback.env, "num_envs", 1) == 0


def _can_draw(env: Any) -> bool:
    mode = getattr(env, "render_mode", None)
    if mode is None and isinstance(env, gym.Env):
        return "rgb_array" in env.metadata.get("render_modes", ())
    return mode == "rgb_array"


def _draw(env: Any) -> np.ndarray:
    if not _has_display():  # or pygame complains while it looks for a screen and speakers
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if env.render_mode is not None:
        frames = env.render()
        return np.asarray(frames[0] if hasattr(env, "num_envs") else frames)
    # Scripts from before Gymnasium choose no render mode, so lend the env one.
    base = env.unwrapped
    base.render_mode = "rgb_array"
    try:
        return np.asarray(base.render())
    finally:
        base.render_mode = None


def _fps(env: Any) -> int:
    return int(getattr(env, "metadata", {}).get("render_fps") or 30)
