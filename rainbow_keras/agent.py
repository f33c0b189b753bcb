"""`RainbowAgent`: building, training and testing it. mixins/ has its other members."""

import warnings
from collections.abc import Sequence
from typing import Self

import gymnasium as gym
import keras
import rl.core

from rainbow_keras import defaults
from rainbow_keras.acting.env_loop import EpisodeOptions, StartStepPolicy
from rainbow_keras.acting.policies import Policy
from rainbow_keras.acting.processing import Guide
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks.dispatch import Callback
from rainbow_keras.callbacks.progress import TestProgress, TrainProgress
from rainbow_keras.callbacks.viewer import Gif, Recorder, viewer
from rainbow_keras.checks import Whole
from rainbow_keras.datasets.dataset import Dataset
from rainbow_keras.envs import action_spaces
from rainbow_keras.envs.adapters import adapt_env, as_env
from rainbow_keras.envs.spaces import Env, single_space
from rainbow_keras.episodes import EpisodeRewriter
from rainbow_keras.files import PathLike
from rainbow_keras.for_env import settings_for
from rainbow_keras.learning.loss import LossTerm
from rainbow_keras.mixins.base import ForEnvCall
from rainbow_keras.mixins.copying import CopyingMixin
from rainbow_keras.mixins.offline import require_usable_head_start
from rainbow_keras.mixins.running import RunningMixin
from rainbow_keras.mixins.stepping import SteppingMixin
from rainbow_keras.mixins.values import ValuesMixin
from rainbow_keras.mixins.weights import WeightsMixin
from rainbow_keras.offline import fitting
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings import canonical
from rainbow_keras.settings.documenting import document_settings
from rainbow_keras.type_aliases import Json, Setting, Settings


@document_settings()
class RainbowAgent(RunningMixin, SteppingMixin, ValuesMixin, CopyingMixin, WeightsMixin):
    """DQN with Rainbow's six extensions (Hessel et al., 2018), each of which is a switch.

    It is a keras-rl `Agent`. The defaults give plain DQN, and `for_env` chooses better ones.

    Args:
        processor: a keras-rl `Processor` between the env and the agent.
        memory: a `ReplayMemory` or one like the article's, in place of the memory settings.
        model: a whole Q-network. With dueling on, its last layer is replaced, as in keras-rl.
        torso: a model whose output feeds our dueling, noisy and C51 head.
        policy: picks actions while training, in place of the epsilon settings.
        test_policy: picks actions otherwise. It is greedy by default.
        observation_space: in place of `input_shape`, for `Discrete`, `Dict` and `Tuple`.
        loss_terms: functions whose results are added to the loss; see docs/extending.md.
        episode_rewriters: functions that make further episodes of each one that ends.
        **settings: those below.

    Example:
        >>> agent = RainbowAgent(input_shape=(4,), nb_actions=2, enable_double_dqn=True)
        >>> agent.compile(keras.optimizers.Adam(1e-3))
        >>> agent.fit(gymnasium.make("CartPole-v1"), nb_steps=20_000)
    """

    def __init__(
        self,
        *,
        processor: rl.core.Processor | None = None,
        memory: object = None,
        model: keras.Model | None = None,
        torso: keras.Model | None = None,
        policy: Policy | None = None,
        test_policy: Policy | None = None,
        observation_space: gym.Space | list[Json] | None = None,
        loss_terms: Sequence[LossTerm] = (),
        episode_rewriters: Sequence[EpisodeRewriter] = (),
        **settings: Setting,
    ) -> None:
        self._build(
            processor=processor,
            memory=memory,
            model=model,
            torso=torso,
            policy=policy,
            test_policy=test_policy,
            observation_space=observation_space,
            loss_terms=loss_terms,
            episode_rewriters=episode_rewriters,
            **settings,
        )

    @classmethod
    @document_settings(defaults.RAINBOW, [defaults.ACTION_BINS])
    def for_env(cls, env: Env, **changes: Setting) -> Self:
        """Builds and compiles an agent for an env, with settings that need no tuning.

        The defaults below are those for vectors. Grids, images, branches, self-play and recurrence
        each change a few.

        Args:
            env: an env or a vector env. Only its spaces are read.
            **changes: any arguments of the constructor.

        Example:
            >>> env = gymnasium.make("CartPole-v1")
            >>> agent = RainbowAgent.for_env(env, seed=0)
            >>> agent.fit(env, nb_steps=50_000)
        """
        env = as_env(env)
        adapt_env(env)  # refuses what is no env
        return cls._for_spaces_of(env, changes)

    @classmethod
    def for_dataset(cls, data: Dataset, **changes: Setting) -> Self:
        """Builds and compiles an agent for logs, with `for_env`'s settings. It needs no env.

        Args:
            data: the logs. The agent keeps the names of their columns and actions.
            **changes: as for `for_env`.

        Example:
            >>> agent = RainbowAgent.for_dataset(data, seed=0)
            >>> agent.fit(data)
            >>> agent.act({"temperature": 71.5, "age": 12})
        """
        return cls._for_spaces_of(*fitting.arguments_for(data, changes))

    @classmethod
    def _for_spaces_of(cls, env: Env, changes: Settings) -> Self:
        changes = canonical(changes, also=(*defaults.PARTS, "action_bins"))
        bins = changes.pop("action_bins", None)
        agent = cls(**settings_for(env, changes, bins))
        agent._for_env_call = ForEnvCall(single_space(env, "action"), bins, changes)
        agent._default_rate = None if "learning_rate" in changes else agent.config.learning_rate
        agent._trainer.actions = action_spaces.with_env(agent.config.actions, env, agent.processor)
        agent._use_goals_of(env)
        agent.compile()
        return agent

    def compile(
        self,
        optimizer: keras.Optimizer | str | None = None,
        metrics: Sequence[object] | None = None,
    ) -> None:
        """Sets the optimizer.

        Args:
            optimizer: a Keras optimizer. None makes Adam, as the settings describe it.
            metrics: "mae", "mse", or functions of the target and the Q-value, to log.
        """
        self._learner.compile(optimizer, metrics or ())
        if self.config.learning_rate not in (self.learning_rate, self._default_rate):
            warnings.warn(
                f"The optimizer has a rate of {self.learning_rate:g}, so the learning_rate setting "
                "is unused. Call compile() with none.",
                stacklevel=2,
            )

    def fit(
        self,
        env: Env | RemoteEnvs | Dataset | None,
        nb_steps: int | None = None,
        action_repetition: int = 1,
        callbacks: Sequence[Callback] | None = None,
        verbose: int = 1,
        visualize: bool = False,
        nb_max_start_steps: int = 0,
        start_step_policy: StartStepPolicy | None = None,
        log_interval: int = 10_000,
        nb_max_episode_steps: int | None = None,
        *,
        guide: Guide | None = None,
        demonstrations: Dataset | None = None,
    ) -> keras.callbacks.History:
        """Trains the agent, and goes on from any earlier call. Ctrl-C returns early.

        Args:
            env: an env, a vector env, or a `Dataset`. With None, it learns from what the memory
                holds already.
            nb_steps: how many more steps to take, summed over the envs. `for_env`'s agent fits its
                schedules and its pace of learning to this. For a `Dataset`, leave it out.
            action_repetition: the steps of the env that make one step of the agent.
            callbacks: keras-rl's or Keras's.
            verbose: 0 prints nothing, 1 shows progress, and 2 prints a line for each episode.
            visualize: whether to show the env.
            nb_max_start_steps: up to this many steps open each episode, and are not learned from.
            start_step_policy: picks the actions of those steps. They are random by default.
            log_interval: the steps between lines of progress, where no bar can be shown.
            nb_max_episode_steps: cuts each episode after this many steps.
            guide: a rule to start from: a function from the env's observation to its action.
            demonstrations: logs to start from.

        Returns:
            A Keras `History`, with lists of the episodes' rewards and lengths. Signs that the agent
            is not learning become warnings, and its `findings`. A task that never ends has its
            scores in `intervals`.

        Example:
            >>> history = agent.fit(env, nb_steps=50_000)
            >>> history.history["episode_score"][-1]
        """
        self._learner.require_compiled()
        own_steps = (type(self).forward, type(self).backward)
        if own_steps != (RainbowAgent.forward, RainbowAgent.backward):
            advice = "Use a callback, a policy or a processor, or write the loop by hand."
            warnings.warn(f"fit() does not call your forward or backward. {advice}", stacklevel=2)
        options = EpisodeOptions(
            action_repetition, nb_max_start_steps, start_step_policy, nb_max_episode_steps, guide
        )
        if nb_steps is not None or not isinstance(env, Dataset):
            nb_steps = Whole()("nb_steps", nb_steps)
        require_usable_head_start(env, guide, demonstrations)
        if isinstance(env, Dataset):
            fitted_steps = self._store_logs(env)
            nb_steps = nb_steps or fitted_steps
            env = None
        assert nb_steps is not None
        env = as_env(env)
        listeners = list(callbacks or ())
        if visualize:
            listeners += viewer(env)
        if verbose:
            listeners.append(TrainProgress(log_interval, every_episode=verbose > 1))
        with self._head_start(nb_steps, options, demonstrations, verbose) as guidance:
            return self._run_fit(env, nb_steps, options, [*guidance, *listeners])

    def test(
        self,
        env: Env,
        nb_episodes: int = 1,
        action_repetition: int = 1,
        callbacks: Sequence[Callback] | None = None,
        visualize: bool = True,
        nb_max_episode_steps: int | None = None,
        nb_max_start_steps: int = 0,
        start_step_policy: StartStepPolicy | None = None,
        verbose: int = 1,
        *,
        seed: int | None = None,
        opponent: object = None,
        nb_opening_moves: int | None = None,
    ) -> keras.callbacks.History:
        """Plays episodes without noise or learning.

        Args:
            env: an env or a vector env.
            nb_episodes: how many to play.
            action_repetition: the steps of the env that make one step of the agent.
            callbacks: keras-rl's or Keras's.
            visualize: whether to show the env.
            nb_max_episode_steps: cuts each episode after this many steps.
            nb_max_start_steps: up to this many steps open each episode, and are not scored.
            start_step_policy: picks the actions of those steps. They are random by default.
            verbose: 0 prints nothing, and 1 a line for each episode.
            seed: episode i is reset with `seed + i`. By default, every call plays the same ones.
            opponent: whom a self-play agent meets: an agent, or a function like `act`. None plays
                random moves. The agent goes first in every other game.
            nb_opening_moves: random moves that open each game against an opponent; 2 by default.

        Returns:
            A Keras `History`, with lists of the episodes' scores and lengths. Its `is_continuing`
            says that the task never ends, and that each score is per 1,000 steps.

        Example:
            >>> agent.test(env, nb_episodes=5, visualize=False).history["episode_score"]
        """
        nb_episodes = Whole()("nb_episodes", nb_episodes)
        options = EpisodeOptions(
            action_repetition, nb_max_start_steps, start_step_policy, nb_max_episode_steps
        )
        if seed is None:
            seed = draw_seed(generator(self.config.seed, "test"))
        seed = Whole(0)("seed", seed)
        env = as_env(env)
        listeners = list(callbacks or ())
        if visualize:
            listeners += viewer(env)
        if verbose:
            listeners.append(TestProgress())
        return self._run_test(
            env, nb_episodes, options, listeners, seed, opponent, nb_opening_moves, verbose
        )

    def record(
        self, env: Env, path: PathLike, *, seed: int | None = None, nb_max_steps: int = 1_000
    ) -> Gif:
        """Plays one episode into a GIF. A notebook shows the result.

        Args:
            env: one that can draw itself.
            path: the GIF to write.
            seed: of the episode's reset.
            nb_max_steps: cuts the episode after this many steps.
        """
        env = as_env(env)
        recorder = Recorder(env, path)
        limit = nb_max_steps if adapt_env(env).can_cut_episodes else None
        self.test(
            env,
            callbacks=[recorder],
            visualize=False,
            nb_max_episode_steps=limit,
            verbose=0,
            seed=seed,
        )
        return recorder.save()
