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

from rainbow_keras.envs.spaces import Env
from rainbow_keras.envs.variables import variables
from rainbow_keras.figures import Shown
from rainbow_keras.files import PathLike, atomic
from rainbow_keras.type_aliases import Logs

GIF_FRAMES = 2_000  # The limit bounds the RAM that a GIF takes, and fits a long game of Breakout.
_MAX_GIF_SIDE = 320  # pixels
_MIN_FRAME_MILLISECONDS = 20  # Browsers slow down a GIF whose frames are shorter.
_USE_RECORD = "agent.record(env, 'out.gif') writes a GIF; visualize=False silences this."
_NO_FRAMES = "The env draws no frames. Make it with render_mode='rgb_array'."
# With no display, SDL prints complaints while it looks for a screen and speakers.
_HEADLESS = {"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy"}


class Gif(Shown):
    """The path of a GIF, which a notebook plays."""

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="The agent playing" src="data:image/gif;base64,{data}">'


class _Viewer(Callback):
    """Calls `show` once for each step of the env, or of the first env of a vector env."""

    _is_on = True
    _nb_steps = 0

    def on_step_begin(self, step: int, logs: Logs | None = None) -> None:
        if self._is_on and self._nb_steps % getattr(self.env, "num_envs", 1) == 0:
            try:
                self.show()
            except Exception as error:  # With no display, envs and pygame raise all kinds.
                self.fail(error)
        self._nb_steps += 1

    def show(self) -> None:
        raise NotImplementedError

    def fail(self, error: Exception) -> None:
        """Gives up showing, and lets the agent play on."""
        self._is_on = False
        warnings.warn(f"Nothing is shown, because of {error!r}. {_USE_RECORD}", stacklevel=2)


class Recorder(_Viewer):
    """Collects up to `nb_frames` of the env's frames, which `save` writes as a GIF."""

    def __init__(self, env: Env, path: PathLike, nb_frames: int = GIF_FRAMES) -> None:
        super().__init__()
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"The video is a GIF, so its name must end in .gif; got {path}.")
        if not _can_draw(env):
            raise ValueError(_NO_FRAMES)
        self._path = path
        self._nb_frames = nb_frames
        self.frames: list[Image.Image] = []

    def show(self) -> None:
        frame = Image.fromarray(_draw(self.env))
        frame.thumbnail((_MAX_GIF_SIDE, _MAX_GIF_SIDE))
        self.frames.append(frame.quantize(64))
        self._is_on = len(self.frames) < self._nb_frames

    def fail(self, error: Exception) -> None:
        """The GIF is all that the caller wants, so playing on would be of no use."""
        raise error

    def save(self) -> Gif:
        first, *rest = self.frames
        duration = max(_MIN_FRAME_MILLISECONDS, 1000 // _fps(self.env))
        with atomic(self._path) as partial:
            first.save(partial, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return Gif(self._path)


class _NotebookViewer(Recorder):
    """Shows a GIF in the notebook once the agent has finished."""

    fail = _Viewer.fail

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.frames:
            with tempfile.TemporaryDirectory() as folder:
                self._path = Path(folder, self._path)
                sys.modules["IPython"].display.display(self.save())


class _WindowViewer(_Viewer):
    """Shows the env's frames in a pygame window, until the user closes it."""

    def on_train_begin(self, logs: Logs | None = None) -> None:
        import pygame

        self._pygame = pygame
        self._clock = pygame.time.Clock()
        self._screen: pygame.Surface | None = None

    def show(self) -> None:
        pygame = self._pygame
        columns_first = _draw(self.env).swapaxes(0, 1)
        picture = pygame.surfarray.make_surface(columns_first)
        if self._screen is None:
            self._screen = pygame.display.set_mode(picture.get_size())
        self._screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(_fps(self.env))
        if pygame.event.get(pygame.QUIT):
            self.on_train_end()

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._is_on = False
        self._pygame.display.quit()


class _RenderCaller(_Viewer):
    """Calls the env's own `render`, which may print or open a window."""

    # keras-rl renders after each action, and not before it.
    on_step_begin = Callback.on_step_begin
    on_action_end = _Viewer.on_step_begin

    def show(self) -> None:
        env = self.env.unwrapped if hasattr(self.env, "unwrapped") else self.env
        if "mode" in inspect.signature(env.render).parameters:
            env.render(mode="human")
        else:
            env.render()


def viewer(env: Env) -> list[Callback]:
    """The callbacks that `visualize=True` stands for, given this env and this kind of screen."""
    if getattr(env, "render_mode", None) == "human":
        return []  # The env shows itself.
    if _can_draw(env):
        if in_notebook():
            return [_NotebookViewer(env, "shown.gif")]
        if _has_display():
            return [_WindowViewer()]
    elif _defines_render(env) and not hasattr(env, "num_envs"):
        return [_RenderCaller()]
    cause = "the env draws no frames" if _has_display() else "there is no display"
    warnings.warn(f"Nothing is shown, because {cause}. {_USE_RECORD}", stacklevel=3)
    return []


def in_notebook() -> bool:
    if "IPython" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _has_display() -> bool:
    return sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ


def _defines_render(env: Env) -> bool:
    env_class = type(getattr(env, "unwrapped", env))
    return getattr(env_class, "render", gym.Env.render) is not gym.Env.render


def _can_draw(env: Env) -> bool:
    mode = getattr(env, "render_mode", None)
    if mode is None and isinstance(env, gym.Env):
        return "rgb_array" in env.metadata.get("render_modes", ())
    return mode == "rgb_array"


def _draw(env: gym.Env) -> np.ndarray:
    """The present frame of the env, or of the first env of a vector env."""
    with variables({} if _has_display() else _HEADLESS):
        if env.render_mode is None:
            drawn = _render_without_mode(env.unwrapped)
        else:
            drawn = _render_with_mode(env)
    if drawn is None:
        raise ValueError(f"{_NO_FRAMES} Its render() returned None.")
    return np.asarray(drawn[0] if hasattr(env, "num_envs") else drawn, np.uint8)


def _render_with_mode(env: gym.Env) -> Any:
    try:
        return env.render()
    except Exception as error:
        error.add_note("The env's render() raised this, so its frames cannot be shown or recorded.")
        raise


def _render_without_mode(env: gym.Env) -> Any:
    """Scripts from before Gymnasium choose no render mode, so this sets one for a moment."""
    try:
        env.render_mode = "rgb_array"
        return env.render()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{_NO_FRAMES} Made without it, its render() raised {cause}") from error
    finally:
        env.render_mode = None


def _fps(env: Env) -> int:
    return int(getattr(env, "metadata", {}).get("render_fps") or 30)
