"""`RainbowAgent`: the keras-rl face that wires the parts together."""

import contextlib
import functools
import operator
import secrets
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import keras
import numpy as np
import rl.core

from rainbow_keras import defaults, storing
from rainbow_keras.acting import epsilon, policies
from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.env_loop import EnvLoop, Rules, own_copy
from rainbow_keras.acting.recurrent_actor import make_actor
from rainbow_keras.acting.turns import Match, SelfPlay, as_opponent
from rainbow_keras.acting.validation import read_mask, read_reward
from rainbow_keras.actions import Action
from rainbow_keras.apex.loop import RemoteEnvs
from rainbow_keras.callbacks.dispatch import Dispatcher
from rainbow_keras.callbacks.progress import TestProgress, TrainProgress
from rainbow_keras.callbacks.viewer import Gif, Recorder, viewer
from rainbow_keras.checks import Whole
from rainbow_keras.diagnosis import diagnosed
from rainbow_keras.envs import spaces
from rainbow_keras.envs.adapters import adapt_env, as_env, copied, refuse_overlap
from rainbow_keras.envs.env_actions import EnvActions, env_actions
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.files import PathLike
from rainbow_keras.formats import export, weights
from rainbow_keras.learning.factory import make_learner, make_q_function
from rainbow_keras.learning.heads.c51 import C51Head
from rainbow_keras.learning.optimizer import rate_in_use
from rainbow_keras.learning.recurrent.learner import SequenceLearner
from rainbow_keras.memory.factory import as_memory, make_memory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.observations import make_codec
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings import RULES, Config, canonical
from rainbow_keras.strength import in_words, tally
from rainbow_keras.training import logged
from rainbow_keras.training import loop as course
from rainbow_keras.training.manual_loop import HandLoop
from rainbow_keras.training.plan import Plan
from rainbow_keras.training.trainer import Trainer


def _view(path: str) -> Any:
    """A read-only attribute that belongs to one of the agent's parts."""
    return property(operator.attrgetter(path))


class RainbowAgent(rl.core.Agent):
    """DQN with Rainbow's six extensions (Hessel et al., 2018), each a switch.

    Args:
        processor: a keras-rl `Processor` between the env and the agent.
        memory: a `ReplayMemory` or one like the article's, in place of the memory settings.
        model: a whole Q-network. With dueling on, its last layer is replaced, as in keras-rl.
        torso: a model whose output feeds our dueling, noisy and C51 head.
        policy: picks actions while training, in place of the epsilon settings.
        test_policy: picks actions otherwise; greedy by default.
        observation_space: in place of `input_shape`, for `Discrete`, `Dict` and `Tuple`.
        **settings: the Rainbow article's arguments and ours; see docs/settings.md.
    """

    training: bool
    _usual_rate: float | None = Config.learning_rate  # a rate that the user has not chosen
    _for_env_changes: dict[str, Any] | None = None
    _training_env: Any = None  # while `fit` runs
    model: keras.Model = _view("_learner.online.model")
    target_model: keras.Model = _view("_learner.target.model")
    layers: list[keras.layers.Layer] = _view("model.layers")
    optimizer: Any = _view("_learner.optimizer")
    memory: ReplayMemory = _view("_trainer.memory")
    nb_updates: int = _view("_trainer.nb_updates")
    changes: list[dict[str, Any]] = _view("_trainer.changes")
    plan: Plan = _view("_trainer.plan")
    _actor: Actor = _view("_trainer.actor")

    def __init__(
        self,
        *,
        processor: Any = None,
        memory: Any = None,
        model: keras.Model | None = None,
        torso: keras.Model | None = None,
        policy: Any = None,
        test_policy: Any = None,
        observation_space: Any = None,
        **settings: Any,
    ) -> None:
        settings = canonical(settings, also=defaults.PARTS)
        if settings.get("seed") is None:  # drawn and recorded, so that any run can be repeated
            settings["seed"] = secrets.randbelow(2**31)
        memory = None if memory is None else as_memory(memory)
        settings |= {} if memory is None else memory.get_config()
        if processor is not None and not isinstance(processor, rl.core.Processor):
            raise TypeError(f"processor must be an rl.core.Processor instance; got {processor!r}.")
        self.config = config = Config.from_settings(settings)
        memory = make_memory(config) if memory is None else memory

        self._fields = spaces.fields_of(observation_space, config.leave_out)
        self._source = {"model": model, "torso": torso}
        hook = spaces.batch_hook(processor)  # must get back exactly what process_observation gave
        codec = make_codec(self._fields, config.input_shape, config.enable_image_layer, bool(hook))
        self._learner = make_learner(make_q_function(config, codec, hook, **self._source), config)
        self._trainer = Trainer(config, self._learner, codec, memory)
        self._hand_loop = HandLoop(self._trainer)
        self._live_actor: Actor | None = None  # for `act`, and `forward` without learning
        self._to_env = EnvActions()  # those of the latest env
        self._rng: np.random.Generator | None = None  # set while fit or test runs
        self._live_reward: float | None = None  # the last that it was told of
        self._live_rng = generator(config.seed, "live policy")
        self._step_is_counted = False
        super().__init__(processor)
        usual_policy = epsilon.default_policy(config, config.enable_noisynet)
        self.policy = usual_policy if policy is None else policy
        self.test_policy = policies.GreedyQPolicy() if test_policy is None else test_policy
        self.stop_training, self.history = False, None

    _build = __init__  # whatever arguments a subclass's own constructor takes

    @classmethod
    def for_env(cls, env: Any, **changes: Any) -> Self:
        """A compiled agent that needs no tuning. `changes` are any constructor arguments.

        `action_bins` sets how many values each dimension of a `Box` action gets.
        """
        env = as_env(env)
        adapt_env(env)  # refuses what is no env
        changes = canonical(changes, also=(*defaults.PARTS, "action_bins"))
        bins = changes.pop("action_bins", None)
        agent = cls(**defaults.settings_for(env, changes, bins))
        agent._for_env_changes = changes
        agent._usual_rate = None if "learning_rate" in changes else agent.config.learning_rate
        agent._to_env = env_actions(env, agent.processor, agent.config)
        agent.compile()
        return agent

    def compile(self, optimizer: Any = None, metrics: Sequence[Any] | None = None) -> None:
        """Sets the optimizer; by default Adam, as the `learning_rate` settings describe it."""
        self._learner.compile(optimizer, metrics or ())
        if self.config.learning_rate not in (self.learning_rate, self._usual_rate):
            message = f"The optimizer has a rate of {self.learning_rate:g}, so the learning_rate"
            warnings.warn(f"{message} setting is unused. Call compile() with none.", stacklevel=2)

    # Running

    def fit(
        self,
        env: Any,
        nb_steps: int,
        action_repetition: int = 1,
        callbacks: Sequence[Any] | None = None,
        verbose: int = 1,
        visualize: bool = False,
        nb_max_start_steps: int = 0,
        start_step_policy: Callable[[Any], int] | None = None,
        log_interval: int = 10_000,
        nb_max_episode_steps: int | None = None,
    ) -> keras.callbacks.History:
        """Trains for `nb_steps` more steps, summed over the envs. Ctrl-C returns early.

        With None for the env, it learns from what the memory holds already.
        Signs that it is not learning become warnings, and the result's `findings`.
        """
        self._learner.require_compiled()
        if any(getattr(type(self), n) != getattr(RainbowAgent, n) for n in ("forward", "backward")):
            advice = "Use a callback, a policy or a processor, or write the loop by hand."
            warnings.warn(f"fit() does not call your forward or backward. {advice}", stacklevel=2)
        starts = nb_max_start_steps, start_step_policy
        rules = Rules(action_repetition, *starts, nb_max_episode_steps)
        nb_steps, env = Whole()("nb_steps", nb_steps), as_env(env)
        listeners = [*(callbacks or ()), *(viewer(env) if visualize else ())]
        listeners += [TrainProgress(log_interval, every_episode=verbose > 1)] if verbose else []
        hooks = self._on_train_begin, self._on_train_end
        events = Dispatcher(listeners, self, hooks, env, nb_steps=nb_steps)
        self._hand_loop, self.stop_training = HandLoop(self._trainer), False
        stopped = functools.partial(getattr, self, "stop_training")
        trainer = self._trainer
        with (
            diagnosed(trainer, events.history),
            self._mode(True, trainer.policy_rng, env),
            self._steps(env, rules, events) as source,
        ):
            self.plan.cover(self.step, nb_steps, 0 if env is None else self.nb_steps_warmup)
            events.history.interrupted = course.fit(trainer, source, events, nb_steps, stopped)
        return events.history

    def add_episode(
        self,
        observations: Sequence[Any],
        actions: Sequence[Action],
        rewards: Sequence[float],
        terminated: bool = True,
        action_masks: Sequence[Any] | None = None,
        players: Sequence[Any] | None = None,
    ) -> None:
        """Stores a logged episode: the env's own observations and rewards, and actions from 0."""
        episode = observations, actions, rewards, terminated, action_masks, players
        logged.add_episode(self._trainer, self.processor or NO_PROCESSOR, *episode)

    def test(
        self,
        env: Any,
        nb_episodes: int = 1,
        action_repetition: int = 1,
        callbacks: Sequence[Any] | None = None,
        visualize: bool = True,
        nb_max_episode_steps: int | None = None,
        nb_max_start_steps: int = 0,
        start_step_policy: Callable[[Any], int] | None = None,
        verbose: int = 1,
        *,
        seed: int | None = None,
        opponent: Any = None,
    ) -> keras.callbacks.History:
        """Plays without noise or learning. Episode i is reset with `seed + i`.

        A self-play agent meets the `opponent`, or random moves, and goes first in every other game.
        """
        nb_episodes = Whole()("nb_episodes", nb_episodes)
        starts = nb_max_start_steps, start_step_policy
        rules = Rules(action_repetition, *starts, nb_max_episode_steps)
        seed = draw_seed(generator(self.config.seed, "test")) if seed is None else seed
        seed, env = Whole(0)("seed", seed), as_env(env)
        listeners = [*(callbacks or ()), *(viewer(env) if visualize else ())]
        listeners += [TestProgress()] if verbose else []
        hooks = self._on_test_begin, self._on_test_end
        events = Dispatcher(listeners, self, hooks, env, nb_episodes=nb_episodes)
        refuse_overlap(self._training_env, env)
        envs = self._env_loop(env, rules, events, generator(seed, "start steps"), Match)
        if isinstance(envs, Match):
            envs.opponent = as_opponent(opponent)
        elif opponent is not None:
            raise ValueError("Only an agent with enable_self_play=True can meet an opponent.")
        if is_endless := not (envs.most_steps or spaces.has_time_limit(env)):
            envs.most_steps = course.patience(self._trainer)
        with self._mode(False, generator(seed, "test policy")):
            interrupted = course.test(self._new_actor(), envs, events, nb_episodes, seed)
        if interrupted and self.training:
            raise KeyboardInterrupt  # for the `fit` around this test
        if is_endless and envs.nb_cut:
            warnings.warn(
                f"{envs.nb_cut} of {nb_episodes} test episodes had not ended after "
                f"{envs.most_steps:,} steps, and were cut. nb_max_episode_steps sets the limit.",
                stacklevel=2,
            )
        events.history.interrupted, events.history.nb_cut = interrupted, envs.nb_cut
        events.sort_history()
        if isinstance(envs, Match):
            events.history.strength = tally(events.history.history)
            if verbose:
                print(in_words(events.history.strength))
        return events.history

    def record(
        self, env: Any, path: PathLike, *, seed: int | None = None, nb_max_steps: int = 1_000
    ) -> Gif:
        """Plays one episode into a GIF. A notebook shows the result."""
        env = as_env(env)
        recorder = Recorder(env, path)
        limit = nb_max_steps if adapt_env(env).can_cut_episodes else None
        self.test(env, 1, 1, [recorder], False, nb_max_episode_steps=limit, verbose=0, seed=seed)
        return recorder.save()

    # One step at a time

    def forward(self, observation: Any, action_mask: Any = None) -> Action:
        """The action for a processed observation. Learns only while `training` is true."""
        mask = read_mask(action_mask, self.config.actions, observation=observation)
        if not self.training or self._rng is not None:
            return self._respond(observation, mask)
        self._learner.require_compiled()
        return self._hand_loop.forward(observation, mask)

    def backward(self, reward: float, terminal: bool) -> list[float]:
        """Takes the reward for the last `forward`, and returns a value per `metrics_names`."""
        if not self.training or self._rng is not None:
            self._live_reward = reward
            return [np.nan] * len(self.metrics_names)
        self._hand_loop.backward(reward, terminal)
        self._step_is_counted = True
        return self._metrics()

    def act(self, observation: Any, action_mask: Any = None, *, reward: Any = None) -> Any:
        """From the env's observation to the action that `test` would send. It never learns.

        A recurrent agent also takes the `reward` that came with the observation.
        """
        processor = self.processor or NO_PROCESSOR
        self._live_reward = None if reward is None else processor.process_reward(reward)
        mask = read_mask(action_mask, self.config.actions, observation=observation)
        action = self._respond(processor.process_observation(copied(observation)), mask)
        return processor.process_action(self._to_env(action))

    def reset_states(self) -> None:
        """Ends the episode that `forward` or `act` was in."""
        self._hand_loop.reset()
        self._live_actor = None

    def compute_q_values(self, state: Any) -> np.ndarray:
        """Noise-free Q-values for one window of processed observations, oldest first."""
        return self._learner.online.q_values(self._actor.as_windows(state), explore=False)[0]

    def compute_batch_q_values(self, state_batch: Any) -> np.ndarray:
        """The same for many windows, as (windows, nb_actions)."""
        return self._learner.online.q_values(self._actor.as_windows(*state_batch), explore=False)

    def compute_episode_q_values(
        self, observations: Sequence[Any], actions: Sequence[Action], rewards: Sequence[float]
    ) -> np.ndarray:
        """A recurrent agent's, at each of an episode's processed observations from its start."""
        if not isinstance(self._learner, SequenceLearner):
            raise ValueError("This is for enable_recurrence=True. Use compute_batch_q_values.")
        if not len(observations) - 1 == len(actions) == len(rewards):
            raise ValueError("Give one action and one reward between each two observations.")
        frames = self._actor.as_windows(*([each] for each in observations))[:, 0]
        actions = [self.config.actions.read("An action", action) for action in actions]
        return self._learner.q_values_along(frames, actions, rewards)

    def compute_distribution(self, state: Any) -> tuple[np.ndarray, np.ndarray]:
        """C51's atoms, and their probabilities for one window as (nb_actions, nb_atoms)."""
        head = self._learner.head
        if not isinstance(head, C51Head):
            raise ValueError("Only an agent with enable_c51=True has atoms; see compute_quantiles.")
        return head.atoms(), self._learner.online.distributions(self._actor.as_windows(state))[0]

    def compute_quantiles(self, state: Any) -> np.ndarray:
        """The quantiles of the return for one window, as (nb_actions, nb_quantiles)."""
        if not self.config.has_quantiles:
            raise ValueError("Quantiles need enable_quantiles=True or enable_iqn=True.")
        return self._learner.online.distributions(self._actor.as_windows(state))[0]

    # Files

    def save_weights(self, filepath: PathLike, overwrite: bool = False) -> None:
        """Saves the online network's weights, under any name."""
        weights.save(self.model, storing.arguments_of(self), filepath, overwrite)

    def load_weights(self, filepath: PathLike, *, partial: bool = False) -> list[str]:
        """Loads a weights file, or a checkpoint's weights, into both networks.

        With `partial`, it loads the layers that fit, and returns the names of the others.
        """
        left: list[str] = []
        if partial:
            left = weights.load_what_fits(self.model, storing.arguments_of(self), filepath)
        else:
            storing.load_weights(self, filepath)
        self._learner.sync_target()
        return left

    def save(
        self,
        path: PathLike,
        *,
        include_memory: bool = True,
        include_optimizer: bool = True,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """Saves all that training needs to go on, and `notes`: JSON values of your own."""
        storing.save(self, path, include_memory, include_optimizer, notes)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        include_memory: bool = True,
        custom_objects: dict[str, Any] | None = None,
        **parts: Any,
    ) -> Self:
        """Restores a saved agent. `parts` are your own objects, and settings to change."""
        storing.load(agent := cls.__new__(cls), path, include_memory, custom_objects, parts)
        return agent

    def export(self, path: PathLike) -> None:
        """Writes a model from windows to Q-values: `.keras` for Keras, or `.tflite` for LiteRT."""
        export.export(self.model, self._actor.codec, path)

    def get_config(self) -> dict[str, Any]:
        """The settings as JSON values, fit to pass to the constructor."""
        space = [field.to_json() for field in self._fields] or None
        return self.config.to_settings() | {"observation_space": space}

    # State

    __getstate__, __setstate__ = storing.as_data, storing.from_data  # for copy.deepcopy

    def __getattr__(self, name: str) -> Any:
        """Settings read as attributes, as in keras-rl: `agent.gamma`."""
        if name in RULES:
            return getattr(self.config, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in RULES and "config" in vars(self) and value != getattr(self, name):
            raise AttributeError(f"{name} is fixed once the agent is built. Pass it to load().")
        if name != "learning_rate":
            super().__setattr__(name, value)

    @property
    def learning_rate(self) -> float:
        return rate_in_use(self.optimizer, self.config, self._learner.follows_plan)

    @property
    def compiled(self) -> bool:
        return self.optimizer is not None

    @property
    def policy(self) -> Any:
        return self._actor.policy

    @policy.setter
    def policy(self, policy: Any) -> None:
        policies.attach(policy, self)
        self._actor.policy = policy

    @property
    def test_policy(self) -> Any:
        return self._test_policy

    @test_policy.setter
    def test_policy(self, policy: Any) -> None:
        policies.attach(policy, self)
        self._test_policy = policy
        self._live_actor = None

    @property
    def step(self) -> int:
        """Training steps so far, over all calls of `fit` and `backward`."""
        return self._trainer.step

    @step.setter
    def step(self, step: int) -> None:
        # keras-rl loops do `agent.step += 1` after `backward`, which has counted that step here.
        if not (self._step_is_counted and step == self.step + 1):
            self._trainer.step = int(step)
        self._step_is_counted = False

    @property
    def metric_totals(self) -> dict[str, float]:
        """The loss and the mean Q-value, each summed over all updates."""
        return dict(self._trainer.totals)

    @property
    def epsilon(self) -> float:
        remote = self._trainer.remote_epsilon
        return epsilon.epsilon_at(self.policy, self.step) if remote is None else remote

    @property
    def beta(self) -> float:
        """The exponent of the importance weights; 0 where they are off."""
        return self.memory.beta(self._trainer.beta_step) if self.memory.enable_is else 0.0

    @property
    def rng(self) -> np.random.Generator:
        """The generator for policies. Tests have their own, so they leave training alone."""
        return self._rng or (self._trainer.policy_rng if self.training else self._live_rng)

    @property
    def metrics_names(self) -> list[str]:
        extras = (getattr(part, "metrics_names", []) for part in (self.policy, self.processor))
        return self._learner.metrics_names + [name for names in extras for name in names]

    def _metrics(self) -> list[float]:
        own = self._trainer.metrics if self.training else None
        extras = [*getattr(self.policy, "metrics", []), *getattr(self.processor, "metrics", [])]
        return (own or [np.nan] * len(self._learner.metrics_names)) + extras

    @contextlib.contextmanager
    def _mode(self, training: bool, rng: np.random.Generator, env: Any = None) -> Iterator[None]:
        """Restores the agent afterwards, which lets it play in the middle of training."""
        before, history = (self.training, self._rng, self._training_env), self.history
        self.training, self._rng = training, rng
        self._training_env = env if training else self._training_env
        try:
            yield
        finally:
            self.training, self._rng, self._training_env = before
            self.history = self.history if training else history

    def _steps(self, env: Any, rules: Rules, events: Dispatcher) -> Any:
        """As a context, where the steps of a `fit` come from."""
        trainer = self._trainer
        if isinstance(env, RemoteEnvs):
            return env.source(trainer, self.processor or NO_PROCESSOR, rules, events)
        if env is None:
            return contextlib.nullcontext(course.from_memory(trainer, events))
        envs = self._env_loop(env, rules, events, trainer.env_rng, SelfPlay)
        return contextlib.nullcontext(functools.partial(course.from_envs, trainer, envs))

    def _env_loop(
        self, env: Any, rules: Rules, events: Dispatcher, rng: Any, for_two: type[EnvLoop]
    ) -> EnvLoop:
        processor = self.processor or NO_PROCESSOR
        processor = processor if self._training_env in (None, env) else own_copy(processor, env)
        loop = for_two if self.config.enable_self_play else EnvLoop
        envs = loop(env, self.config, processor, rules, events, self._metrics, rng)
        self._to_env = envs.to_env
        return envs

    def _new_actor(self) -> Actor:
        return make_actor(self._learner.online, self._actor.codec, self.test_policy, self.config)

    def _respond(self, observation: Any, mask: np.ndarray | None) -> Action:
        self._live_actor = self._live_actor or self._new_actor()
        reward, self._live_reward = self._live_reward, None
        if reward is not None:
            reward = read_reward(reward, self.step, "your loop", self.config.clip_rewards)
        with self._mode(False, self._live_rng):
            return self._live_actor.respond(observation, mask, reward)
