"""What the Breakout article's evaluation script calls. The names are Sebastian Theiler's."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.callbacks.viewer import viewer
from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.envs import game_wrapper
from rainbow_keras.envs.atari import SCREEN
from rainbow_keras.experiments import PRESETS, load_agent
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.files import PathLike
from rainbow_keras.memory import ReplayMemory

_SETTINGS = PRESETS["breakout-article"].settings
_OF_THE_NETWORK = ("enable_image_layer", "image_encoder", "dense_units", "enable_dueling_network")
_SHAPE = (84, 84)

View = Callable[[np.ndarray], np.ndarray]


class GameWrapper(game_wrapper.GameWrapper):
    """`rainbow_keras.GameWrapper`, with the article's `render_mode`."""

    _viewers: list[Any] | None = None  # of the game under way

    def step(self, action: int, render_mode: str | None = None) -> Any:
        """With "rgb_array", the screen is a fifth value. "human" shows it."""
        if render_mode is not None:
            OneOf(("human", "rgb_array"))("render_mode", render_mode)
        outcome = super().step(action)
        if render_mode == "human":
            self._show(game_over=outcome[2])
        return (*outcome, self.render()) if render_mode == "rgb_array" else outcome

    def _show(self, game_over: bool) -> None:
        if self._viewers is None:
            self._viewers = viewer(self.env)
            for each in self._viewers:
                each.env = self.env
                each.on_train_begin()
        for each in self._viewers:
            each.on_step_begin(0)
            if game_over:
                each.on_train_end()
                self._viewers = None


def build_q_network(
    n_actions: int,
    learning_rate: float = 1e-5,
    input_shape: tuple[int, int] = _SHAPE,
    history_length: int = 4,
) -> keras.Model:
    """The dueling network of the preset `breakout-article`. Its input has the history first."""
    network = {name: _SETTINGS[name] for name in _OF_THE_NETWORK}
    shapes: dict[str, Any] = {"input_shape": input_shape, "window_length": history_length}
    model = RainbowAgent(nb_actions=n_actions, **shapes, **network).model
    model.compile(keras.optimizers.Adam(learning_rate))
    return model


class ReplayBuffer(ReplayMemory):
    """Uniform replay. It takes its RAM, and learns the frames' shape, when the first arrives."""

    def __init__(
        self, size: int = 1_000_000, batch_size: int = 32, input_shape: tuple[int, int] = _SHAPE
    ) -> None:
        super().__init__(size)
        self.batch_size, self.input_shape = Whole()("batch_size", batch_size), input_shape


class Agent:
    """`rainbow` is the `RainbowAgent` behind it, which `rainbow.fit(game_wrapper, ...)` trains."""

    def __init__(
        self,
        dqn: keras.Model,
        target_dqn: keras.Model,
        replay_buffer: ReplayBuffer,
        n_actions: int,
        input_shape: tuple[int, int] = _SHAPE,
        history_length: int = 4,
    ) -> None:
        settings = {k: v for k, v in _SETTINGS.items() if k not in _OF_THE_NETWORK}
        settings |= {"input_shape": input_shape, "window_length": history_length}
        settings |= {"batch_size": replay_buffer.batch_size}
        del settings["memory_max_size"], settings["learning_rate"]  # the arguments bring their own
        self.rainbow = RainbowAgent(
            model=dqn, memory=replay_buffer, nb_actions=n_actions, **settings
        )
        self.rainbow.compile(dqn.optimizer)
        self.rainbow.target_model.set_weights(target_dqn.get_weights())
        self._view: View = np.asarray

    def load(self, folder_name: PathLike) -> None:
        """Becomes the agent of an Atari run folder, with the network that it was trained with."""
        recipe = RunFolder(folder_name).recipe()
        if recipe.emulator is None:
            raise ValueError(f"{folder_name} is a run on {recipe.env}. Load an Atari preset's.")
        loaded = load_agent(folder_name)
        if loaded.nb_actions != self.rainbow.nb_actions:
            raise ValueError(
                f"{folder_name} plays {recipe.env} with {loaded.nb_actions} actions, but this game "
                f"has {self.rainbow.nb_actions}. Load a run of the same game."
            )
        self.rainbow, self._view = loaded, np.asarray
        if recipe.emulator == "native":
            self._view = _view(_SHAPE, recipe.game["frame_size"], recipe.game["crop"])

    def get_action(self, frame_number: int, state: np.ndarray, evaluation: bool = False) -> int:
        """The best action for `GameWrapper.state`; outside an evaluation, epsilon-greedy."""
        rng, schedule = self.rainbow.rng, np.transpose(_SETTINGS["epsilon_schedule"])
        if not evaluation and rng.random() < np.interp(frame_number, *schedule):
            return int(rng.integers(self.rainbow.nb_actions))
        frames = self._view(np.moveaxis(state, -1, 0))
        return int(self.rainbow.compute_q_values(frames).argmax())


def _shrinking(size: int, kept: slice, screen: int, new: int) -> np.ndarray:
    """For one axis, a matrix that puts a frame back on a black screen, and shrinks that by area."""
    sampled = kept.start + np.arange(size) * (kept.stop - kept.start) // size
    back = np.zeros((screen, size))
    lines = np.arange(sampled[0], sampled[-1] + 1)
    back[lines, sampled.searchsorted(lines)] = 1  # a line that was left out looks like the next
    return back.repeat(new, axis=0).reshape(new, screen, size).mean(axis=1)


def _view(shape: tuple[int, int], frame_size: list[int], crop: list[int] | None) -> View:
    """From the article's frames to what `AtariEnvs` would show with these switches."""
    top, bottom, left, right = crop or (0, frame_size[0], 0, frame_size[1])
    rows = _shrinking(shape[0], game_wrapper.PLAYFIELD, SCREEN[0], frame_size[0])[top:bottom]
    columns = _shrinking(shape[1], slice(0, SCREEN[1]), SCREEN[1], frame_size[1])[left:right]
    return lambda frames: (rows @ frames @ columns.T).round().astype(np.uint8)
