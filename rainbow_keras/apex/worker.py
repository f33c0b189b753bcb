"""What an actor does: it plays its envs with the weights that it was last given."""

import dataclasses
import itertools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_keras.acting.collector import Play
from rainbow_keras.acting.env_loop import EnvLoop, Rules
from rainbow_keras.acting.events import Events
from rainbow_keras.acting.policies import EzGreedyQPolicy
from rainbow_keras.acting.recurrent_actor import make_actor
from rainbow_keras.acting.turns import SelfPlay
from rainbow_keras.apex.first_errors import FirstErrors
from rainbow_keras.apex.rollouts import PARCEL_STEPS, Outbox, Parcel
from rainbow_keras.envs.spaces import batch_hook
from rainbow_keras.learning.factory import make_learner, make_q_function
from rainbow_keras.learning.learner import Learner
from rainbow_keras.observations import Codec
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.settings import Config

_PARCEL_SECONDS = 1.0  # a very slow env sends what it has, so that the learner sees progress


@dataclass(frozen=True)
class Job:
    """All that a process needs to become an actor."""

    open_env: Callable[[], AbstractContextManager[Any]]
    make_torso: Callable[[], Any]
    config: Config
    codec: Codec
    processor: Any
    rules: Rules


class _Exploring(EzGreedyQPolicy):
    """Has no agent, and so a generator of its own."""

    rng: np.random.Generator = None  # type: ignore[assignment]


class Collector:
    def __init__(self, job: Job, seed: int) -> None:
        config, processor = dataclasses.replace(job.config, seed=seed), job.processor
        self._online = make_q_function(
            config, job.codec, batch_hook(processor), torso=job.make_torso()
        )
        self._policy = _Exploring(max_steps=config.max_random_steps)
        self._policy.rng = generator(seed, "policy")
        self._outbox = Outbox()
        self._actor = make_actor(self._online, job.codec, self._policy, config, self._outbox.open)

        self._stack, rng = ExitStack(), generator(seed, "env")
        env = self._stack.enter_context(job.open_env())
        loop = SelfPlay if config.enable_self_play else EnvLoop
        envs = loop(env, config, processor, job.rules, Events(), list, rng)
        seeds = (draw_seed(rng) for _ in itertools.count())
        self._stack.enter_context(envs.playing(itertools.count(), seeds))
        self._play = Play(self._actor, envs)

        self._scorer: Learner | None = None  # never trains; its two networks hold the same weights
        if config.memory_type.startswith("per_"):
            self._scorer = make_learner(self._online, config)
            self._first_errors = FirstErrors(config, envs.lanes.size, self._scorer.errors)
        self._idle_since: float | None = None

    def collect(
        self, epsilon: float, weights: list[np.ndarray] | None, is_guessing: bool
    ) -> Parcel:
        began = time.perf_counter()
        self._policy.eps, self._actor.is_guessing = epsilon, is_guessing
        if weights is not None:
            self._online.model.set_weights(weights)
            if self._scorer is not None:
                self._scorer.sync_target()

        endings: list[dict[str, Any] | None] = []
        while len(endings) < PARCEL_STEPS:
            endings += [self._play.envs.report(step, None) for step in self._play.round()]
            if time.perf_counter() > began + _PARCEL_SECONDS:
                break
        parcel = self._outbox.pack(endings)
        if self._scorer is not None:
            parcel.errors = self._first_errors.of(parcel)

        if self._idle_since is None:
            parcel.codec = self._actor.codec
        parcel.seconds_waiting = began - (self._idle_since or began)
        self._idle_since = time.perf_counter()
        parcel.seconds_working = self._idle_since - began
        return parcel

    def close(self) -> None:
        self._stack.close()
