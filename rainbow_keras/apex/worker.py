"""What a remote actor does: it plays its envs with the weights that it was last given."""

import dataclasses
import itertools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

import keras
import numpy as np

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.collector import Collector
from rainbow_keras.acting.env_loop import EnvLoop, EpisodeOptions, Task
from rainbow_keras.acting.events import Events
from rainbow_keras.acting.policies import EzGreedyQPolicy
from rainbow_keras.apex.initial_errors import InitialErrors
from rainbow_keras.apex.rollouts import ROLLOUT_STEPS, Rollout, RolloutBuilder
from rainbow_keras.envs import action_spaces, spaces
from rainbow_keras.learning.factory import make_q_network
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.loss import make_loss
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.self_play.adapter import adapt_for_training
from rainbow_keras.settings import Config
from rainbow_keras.type_aliases import Logs

_ROLLOUT_SECONDS = 1.0  # a very slow env sends what it has, so that the learner sees progress


@dataclass(frozen=True)
class Job:
    """All that a process needs to become an actor."""

    open_env: Callable[[], AbstractContextManager[spaces.Env]]
    make_torso: Callable[[], keras.Model | None]
    config: Config
    codec: Codec
    processor: spaces.Processor
    options: EpisodeOptions
    has_rewriters: bool = False


class _RemotePolicy(EzGreedyQPolicy):
    """It has no agent, so it has a generator of its own."""

    def __init__(self, max_steps: int, rng: np.random.Generator) -> None:
        super().__init__(max_steps=max_steps)
        self._rng = rng

    @property
    def rng(self) -> np.random.Generator:
        return self._rng


class RolloutWorker:
    def __init__(self, job: Job, seed: int) -> None:
        config = dataclasses.replace(job.config, seed=seed)
        hook = spaces.batch_hook(job.processor)
        self._network = make_q_network(config, job.codec, hook, torso=job.make_torso())
        self._policy = _RemotePolicy(config.max_random_steps, generator(seed, "policy"))
        self._builder = RolloutBuilder(keeps_info=job.has_rewriters)
        self._actor = Actor(self._network, job.codec, self._policy, config, self._builder.open)
        self._step_rewards: list[tuple[float, float]] = []
        self._stack = ExitStack()
        self._collector = Collector(self._actor, self._open_envs(job, config, seed))

        # Rewriters add transitions that this side never sees, so its errors would not line up.
        self._scorer: Learner | None = None
        if config.memory_type.startswith("per_") and not job.has_rewriters:
            # This learner never trains. Both of its networks hold the latest weights.
            self._scorer = Learner(self._network, config, make_loss(config))
            nb_envs = self._collector.envs.nb_envs
            self._initial_errors = InitialErrors(config, nb_envs, self._scorer.errors)
        self._idle_since: float | None = None

    def collect(
        self, epsilon: float, weights: list[np.ndarray] | None, network_is_untrained: bool
    ) -> Rollout:
        began = time.perf_counter()
        self._policy.eps = epsilon
        self._actor.network_is_untrained = network_is_untrained
        if weights is not None:
            self._network.model.set_weights(weights)
            if self._scorer is not None:
                self._scorer.sync_target()

        episode_logs: list[Logs | None] = []
        while len(episode_logs) < ROLLOUT_STEPS:
            for env_index, step in self._collector.step():
                episode_logs.append(self._collector.envs.report(env_index, step, None))
            if time.perf_counter() > began + _ROLLOUT_SECONDS:
                break
        rollout = self._builder.build(episode_logs)
        rollout.step_rewards = self._step_rewards
        self._step_rewards = []
        if self._scorer is not None:
            rollout.errors = self._initial_errors.of(rollout)

        if self._idle_since is None:
            rollout.codec = self._actor.codec
        rollout.seconds_waiting = began - (self._idle_since or began)
        self._idle_since = time.perf_counter()
        rollout.seconds_working = self._idle_since - began
        return rollout

    def close(self) -> None:
        self._stack.close()

    def _note_reward(self, reward: float, score: float) -> None:
        self._step_rewards.append((reward, score))

    def _open_envs(self, job: Job, config: Config, seed: int) -> EnvLoop:
        env = self._stack.enter_context(job.open_env())
        actions = action_spaces.with_env(config.actions, env, job.processor)
        task = Task(env, job.processor, actions, config, job.options)
        rng = generator(seed, "env")
        hooks = [] if spaces.has_time_limit(env) else [self._note_reward]
        envs = EnvLoop(adapt_for_training(task), task, Events(add_step_reward=hooks), list, rng)
        seeds = (draw_seed(rng) for _ in itertools.count())
        self._stack.enter_context(envs.playing(itertools.count(), seeds))
        return envs
