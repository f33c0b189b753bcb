"""Wiring an agent's parts together, and the attributes that show them."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import keras
import numpy as np
import rl.core

from rainbow_keras import defaults
from rainbow_keras.acting import epsilon, policies
from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.policies import Policy
from rainbow_keras.envs import action_spaces, spaces
from rainbow_keras.envs.fields import fields_of
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.episodes import EpisodeRewriter
from rainbow_keras.learning.factory import make_q_network
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.loss import LossTerm, make_loss
from rainbow_keras.learning.optimizer import initial_rate
from rainbow_keras.memory.factory import as_memory, make_memory
from rainbow_keras.memory.replay import ReplayMemory
from rainbow_keras.observations import make_codec
from rainbow_keras.offline.teacher import Teacher
from rainbow_keras.schedules import Budget
from rainbow_keras.seeding import generator
from rainbow_keras.settings import RULES, Config, canonical
from rainbow_keras.settings.pace import LONG_RUN
from rainbow_keras.training.manual_loop import ManualLoop
from rainbow_keras.training.trainer import Trainer
from rainbow_keras.type_aliases import Json, Settings


class ForEnvCall(NamedTuple):
    """What `for_env` was given. An earlier release may have built another network from it."""

    action_space: spaces.Space
    action_bins: int | None
    changes: Settings


class AgentBase(rl.core.Agent):
    """Holds a `Trainer`, which holds all that learning needs."""

    training: bool
    _default_rate: float | None = Config.learning_rate  # None if the user has chosen the rate
    _for_env_call: ForEnvCall | None = None  # if `for_env` built the agent
    _built_attributes: frozenset[str] = frozenset()  # any others are the user's own
    _training_env: spaces.Env | None = None  # while `fit` runs

    def _build(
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
        **settings: object,
    ) -> None:
        """The constructor's work. `load` calls it too, whatever a subclass's constructor takes."""
        earlier_attributes = set(vars(self))
        if processor is not None and not isinstance(processor, rl.core.Processor):
            raise TypeError(f"processor must be an rl.core.Processor instance; got {processor!r}.")
        loss_terms = _functions("loss_terms", loss_terms)
        episode_rewriters = _functions("episode_rewriters", episode_rewriters)
        own_memory = None if memory is None else as_memory(memory)
        config = _config_of(settings, own_memory)
        self.config: Config = config
        self._fields = fields_of(observation_space, config.leave_out)
        self._users_parts: Settings = {
            "model": model,
            "torso": torso,
            "loss_terms": loss_terms,
            "episode_rewriters": episode_rewriters,
        }

        hook = spaces.batch_hook(processor)
        # A hook must get back exactly what process_observation gave, so its floats are kept.
        codec = make_codec(self._fields, config.input_shape, config.enable_image_layer, bool(hook))
        network = make_q_network(config, codec, hook, model, torso)
        learner = Learner(network, config, make_loss(config, loss_terms))
        replay = make_memory(config) if own_memory is None else own_memory
        actions = action_spaces.with_processor(config.actions, processor)
        self._trainer = Trainer(config, learner, codec, replay, actions, episode_rewriters)
        self._manual_loop = ManualLoop(self._trainer)
        self._teacher: Teacher | None = None  # once it has learned from logs

        # `act` has an actor and a generator of its own, so that it leaves training alone.
        self._eval_actor: Actor | None = None
        self._eval_rng = generator(config.seed, "live policy")
        self._eval_reward: float | None = None  # the last that `act` or `backward` was given
        self._run_rng: np.random.Generator | None = None  # while `fit`, `test` or `act` runs
        self._step_is_counted = False

        rl.core.Agent.__init__(self, processor)
        if policy is None:
            policy = epsilon.default_policy(config, config.enable_noisynet)
        self.policy = policy
        self.test_policy = policies.GreedyQPolicy() if test_policy is None else test_policy
        self.stop_training = False
        self.history: keras.callbacks.History | None = None
        self._built_attributes |= frozenset(vars(self)) - earlier_attributes

    def get_config(self) -> Json:
        """The settings as JSON values, for the constructor or for `from_config`."""
        space = [field.to_json() for field in self._fields] or None
        return self.config.to_settings() | {"observation_space": space}

    def __getattr__(self, name: str) -> Any:
        """Settings read as attributes, as in keras-rl: `agent.gamma`."""
        if name in vars(LONG_RUN):  # the value in force, also where the setting is None
            return getattr(self._trainer.pace, name)
        if name in RULES:
            return getattr(self.config, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        if name in RULES and "config" in vars(self) and value != getattr(self, name):
            raise AttributeError(f"{name} is fixed once the agent is built. Pass it to load().")
        if name != "learning_rate":
            super().__setattr__(name, value)

    # The parts

    @property
    def model(self) -> keras.Model:
        """The online network, from a batch of windows to Q-values."""
        return self._learner.online.model

    @property
    def target_model(self) -> keras.Model:
        """The target network."""
        return self._learner.target.model

    @property
    def layers(self) -> list[keras.Layer]:
        """The online network's layers."""
        return self.model.layers

    @property
    def optimizer(self) -> keras.Optimizer | None:
        """None until `compile` is called."""
        return self._learner.optimizer

    @property
    def compiled(self) -> bool:
        """Whether the agent has an optimizer."""
        return self.optimizer is not None

    @property
    def memory(self) -> ReplayMemory:
        """The replay memory."""
        return self._trainer.memory

    @property
    def policy(self) -> Policy:
        """Picks the actions while training."""
        return self._trainer.actor.policy

    @policy.setter
    def policy(self, policy: Policy) -> None:
        policies.attach(policy, self)
        self._trainer.actor.policy = policy

    @property
    def test_policy(self) -> Policy:
        """Picks the actions in `test` and `act`."""
        return self._test_policy

    @test_policy.setter
    def test_policy(self, policy: Policy) -> None:
        policies.attach(policy, self)
        self._test_policy = policy
        self._eval_actor = None

    @property
    def rng(self) -> np.random.Generator:
        """The generator for policies. Tests have their own, so they leave training alone."""
        return self._run_rng or (self._trainer.policy_rng if self.training else self._eval_rng)

    # Progress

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
    def nb_updates(self) -> int:
        """Gradient steps so far."""
        return self._trainer.nb_updates

    @property
    def budget(self) -> Budget:
        """The steps that the schedules are fitted to."""
        return self._trainer.budget

    @property
    def changes(self) -> list[Settings]:
        """The settings that `load` has changed, each with the step at which it did."""
        return self._trainer.changes

    @property
    def learning_rate(self) -> float:
        """The `learning_rate` setting, unless the optimizer has a rate of its own."""
        if self.optimizer is None or self._learner.rate_is_scheduled:
            return self.config.learning_rate
        return initial_rate(self.optimizer)

    @property
    def epsilon(self) -> float:
        """The present chance of a random action while training."""
        remote = self._trainer.remote_epsilon
        return epsilon.epsilon_at(self.policy, self.step) if remote is None else remote

    @property
    def beta(self) -> float:
        """The exponent of the importance weights; 0 where they are off."""
        return self.memory.beta(self._trainer.beta_step) if self.memory.enable_is else 0.0

    @property
    def metric_totals(self) -> dict[str, float]:
        """The loss and the mean Q-value, each summed over all updates."""
        return dict(self._trainer.totals)

    @property
    def metrics_names(self) -> list[str]:
        """The names of the values that `backward` returns, and that a step's logs hold."""
        of_policy = getattr(self.policy, "metrics_names", [])
        of_processor = getattr(self.processor, "metrics_names", [])
        return [*self._learner.metrics_names, *of_policy, *of_processor]

    @property
    def _learner(self) -> Learner:
        return self._trainer.learner

    @property
    def _processor(self) -> rl.core.Processor:
        return self.processor or NO_PROCESSOR

    def _metrics(self) -> list[float]:
        own = self._trainer.metrics if self.training else None
        own = own or [np.nan] * len(self._learner.metrics_names)
        return [*own, *getattr(self.policy, "metrics", []), *getattr(self.processor, "metrics", [])]

    def _new_eval_actor(self) -> Actor:
        return Actor(self._learner.online, self._trainer.actor.codec, self.test_policy, self.config)

    @contextlib.contextmanager
    def _mode(
        self, training: bool, rng: np.random.Generator, env: spaces.Env | None = None
    ) -> Iterator[None]:
        """Restores the agent afterwards, which lets it play in the middle of training."""
        before = (self.training, self._run_rng, self._training_env)
        history = self.history
        self.training = training
        self._run_rng = rng
        if training:
            self._training_env = env
        try:
            yield
        finally:
            self.training, self._run_rng, self._training_env = before
            if not training:
                self.history = history


def _config_of(settings: Settings, memory: ReplayMemory | None) -> Config:
    settings = canonical(settings, also=defaults.PARTS)
    if settings.get("seed") is None:  # it is drawn and recorded, so that any run can be repeated
        settings["seed"] = secrets.randbelow(2**31)
    if memory is not None:
        settings |= memory.get_config()
    return Config.from_settings(settings)


def _functions(name: str, given: Sequence) -> tuple:
    if not isinstance(given, list | tuple) or not all(map(callable, given)):
        raise TypeError(f"{name} must be a list of functions; got {given!r}.")
    return tuple(given)
