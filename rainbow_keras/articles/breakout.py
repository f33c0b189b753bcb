"""What the Breakout article's evaluation script calls. The names are Sebastian Theiler's."""

import keras
import numpy as np

from rainbow_keras.agent import RainbowAgent
from rainbow_keras.articles.frames import FRAME_SHAPE, FrameConverter
from rainbow_keras.articles.replay_buffer import ReplayBuffer
from rainbow_keras.callbacks.viewer import viewer
from rainbow_keras.checks import OneOf
from rainbow_keras.envs import game_wrapper
from rainbow_keras.experiments import PRESETS, load_agent
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.files import PathLike

_SETTINGS = PRESETS["breakout-article"].settings
_NETWORK_SETTINGS = ("enable_image_layer", "image_encoder", "dense_units", "enable_dueling_network")


class GameWrapper(game_wrapper.GameWrapper):
    """`rainbow_keras.GameWrapper`, whose `step` takes the article's `render_mode`.

    Args:
        env_name: an Atari game's id.
        no_op_steps: the most idle steps with which an evaluation's game opens.
        history_length: the number of frames in `state`.
        fire_after_life_loss: whether to press FIRE at the start and after each lost life.
    """

    _viewers: list | None = None  # the callbacks that show the game under way

    def step(self, action: int, render_mode: str | None = None) -> tuple:
        """Plays one action, and returns the frame, the reward, game over and life lost.

        Args:
            action: the index of one of the game's actions.
            render_mode: "human" shows the screen, and "rgb_array" returns it as a fifth value.
        """
        if render_mode is not None:
            OneOf(("human", "rgb_array"))("render_mode", render_mode)
        frame, reward, game_over, life_lost = super().step(action)
        if render_mode == "rgb_array":
            return frame, reward, game_over, life_lost, self.render()
        if render_mode == "human":
            self._show(game_over)
        return frame, reward, game_over, life_lost

    def _show(self, game_over: bool) -> None:
        """Calls the hooks by which `fit(visualize=True)` shows an env, with a game as the run."""
        if self._viewers is None:
            self._viewers = viewer(self.env)
            for callback in self._viewers:
                callback.env = self.env
                callback.on_train_begin()
        for callback in self._viewers:
            callback.on_step_begin(0)
            if game_over:
                callback.on_train_end()
                self._viewers = None


def build_q_network(
    n_actions: int,
    learning_rate: float = 1e-5,
    input_shape: tuple[int, int] = FRAME_SHAPE,
    history_length: int = 4,
) -> keras.Model:
    """The dueling network of the preset `breakout-article`, compiled with Adam.

    Args:
        n_actions: the number of Q-values.
        learning_rate: Adam's.
        input_shape: a frame's height and width.
        history_length: the number of frames in an input. They are on its first axis.
    """
    settings = {name: _SETTINGS[name] for name in _NETWORK_SETTINGS}
    agent = RainbowAgent(
        nb_actions=n_actions, input_shape=input_shape, window_length=history_length, **settings
    )
    agent.model.compile(keras.optimizers.Adam(learning_rate))
    return agent.model


class Agent:
    """The article's agent. Behind it is `rainbow`, a `RainbowAgent`, whose `fit` trains it.

    Args:
        dqn: the online network, from `build_q_network`.
        target_dqn: gives the target network its first weights.
        replay_buffer: the memory.
        n_actions: the number of the game's actions.
        input_shape: a frame's height and width.
        history_length: the number of frames in a state.

    Example:
        game = GameWrapper()
        agent = Agent(build_q_network(4), build_q_network(4), ReplayBuffer(), 4)
        agent.load("examples/pretrained/breakout-full")
        game.reset(evaluation=True)
        action = agent.get_action(0, game.state, evaluation=True)
    """

    def __init__(
        self,
        dqn: keras.Model,
        target_dqn: keras.Model,
        replay_buffer: ReplayBuffer,
        n_actions: int,
        input_shape: tuple[int, int] = FRAME_SHAPE,
        history_length: int = 4,
    ) -> None:
        # The network, its optimizer and the memory have decided these already.
        decided = (*_NETWORK_SETTINGS, "learning_rate", "memory_max_size")
        settings = {name: value for name, value in _SETTINGS.items() if name not in decided}
        settings["input_shape"] = input_shape
        settings["window_length"] = history_length
        settings["batch_size"] = replay_buffer.batch_size
        self.rainbow = RainbowAgent(
            model=dqn, memory=replay_buffer, nb_actions=n_actions, **settings
        )
        self.rainbow.compile(dqn.optimizer)
        self.rainbow.target_model.set_weights(target_dqn.get_weights())
        self._convert: FrameConverter | None = None  # for a loaded agent that saw other frames

    def load(self, folder_name: PathLike) -> None:
        """Becomes the agent of a run, with the network that it was trained with.

        Args:
            folder_name: the run folder of an Atari preset, on the same game.
        """
        recipe = RunFolder(folder_name).recipe()
        if recipe.emulator is None:
            raise ValueError(f"{folder_name} is a run on {recipe.env}. Load an Atari preset's.")
        loaded = load_agent(folder_name)
        if loaded.nb_actions != self.rainbow.nb_actions:
            raise ValueError(
                f"{folder_name} plays {recipe.env} with {loaded.nb_actions} actions, but this game "
                f"has {self.rainbow.nb_actions}. Load a run of the same game."
            )
        self.rainbow = loaded
        self._convert = None
        if recipe.emulator == "native":
            self._convert = FrameConverter(recipe.game["frame_size"], recipe.game["crop"])

    def get_action(self, frame_number: int, state: np.ndarray, evaluation: bool = False) -> int:
        """The best action in an evaluation, and an epsilon-greedy one otherwise.

        Args:
            frame_number: the training steps so far, which decide epsilon.
            state: `GameWrapper.state`, with the frames on the last axis.
            evaluation: whether to leave out random actions.
        """
        if not evaluation:
            steps, epsilons = np.transpose(_SETTINGS["epsilon_schedule"])
            epsilon = np.interp(frame_number, steps, epsilons)
            if self.rainbow.rng.random() < epsilon:
                return int(self.rainbow.rng.integers(self.rainbow.nb_actions))
        frames = np.moveaxis(state, -1, 0)
        if self._convert is not None:
            frames = self._convert(frames)
        return int(self.rainbow.compute_q_values(frames).argmax())
