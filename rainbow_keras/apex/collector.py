"""What an actor does: it plays its envs with the weights that it was last given."""

import dataclasses
import itertools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.env_loop import EnvLoop, Rules
from rainbow_keras.apex.first_errors import FirstErrors
from rainbow_keras.apex.parcels import PARCEL_STEPS, Outbox, Parcel
from rainbow_keras.config import Config
from rainbow_keras.envs.spaces import overrides
from rainbow_keras.learning.learner import Learner
from rainbow_keras.learning.q_function import make_q_function
from rainbow_keras.observations import Codec
from rainbow_keras.policies import EzGreedyQPolicy
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.training.trainer import refuse_mask_with_munchausen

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


class _LastEpisode:
    """Stands in for the callbacks, which live with the learner."""

    logs: dict[str, Any] | None = None

    def listens_to(self, event: str) -> bool:
        return False

    def emit(self, event: str, subject: Any, logs: dict[str, Any] | None = None) -> None:
        if event == "on_episode_end":
            self.logs = logs


class Collector:
    def __init__(self, job: Job, seed: int) -> None:
        config, processor = dataclasses.replace(job.config, seed=seed), job.processor
        hook = processor.process_state_batch
        hook = hook if overrides(processor, "process_state_batch") else None
        self._online = make_q_function(config, job.codec, hook, None, job.make_torso())
        self._policy = _Exploring(max_steps=config.max_random_steps)
        self._policy.rng = generator(seed, "policy")
        self._config, self._outbox, self._events = config, Outbox(), _LastEpisode()
        self._actor = Actor(self._online, job.codec, self._policy, config, self._outbox.open)

        self._stack, rng = ExitStack(), generator(seed, "env")
        env = self._stack.enter_context(job.open_env())
        self._envs = EnvLoop(env, config, processor, job.rules, self._events, list, rng)
        self._envs.rewind(itertools.count(), (draw_seed(rng) for _ in itertools.count()))
        self._stack.enter_context(self._envs)
        self._actor.reset(self._envs.lanes.size)

        self._scorer: Learner | None = None  # never trains; its two networks hold the same weights
        if config.memory_type.startswith("per_"):
            self._scorer = Learner(self._online)
            self._first_errors = FirstErrors(config, self._envs.lanes.size, self._scorer.errors)
        self._idle_since: float | None = None

    def collect(self, epsilon: float, weights: list[np.ndarray] | None) -> Parcel:
        began = time.perf_counter()
        self._policy.eps = epsilon
        if weights is not None:
            self._online.model.set_weights(weights)
            if self._scorer is not None:
                self._scorer.sync_target()

        with ExitStack() as on_error:
            on_error.push(self._stack)
            endings = self._play_round()
            while len(endings) < PARCEL_STEPS and time.perf_counter() < began + _PARCEL_SECONDS:
                endings += self._play_round()
            on_error.pop_all()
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

    def _play_round(self) -> list[dict[str, Any] | None]:
        """`Trainer.train_step` without the learning."""
        actor, envs, endings = self._actor, self._envs, []
        for lane, observation, mask in envs.starts():
            refuse_mask_with_munchausen(self._config, mask)
            actor.begin(lane, observation, mask)
        envs.send(actor.act(envs.waiting()))
        for step in envs.receive():
            actor.observe(step.lane, step.reward, step.observation, step.mask, step.terminal)
            if step.last:
                actor.end(step.lane)
            envs.report(step, None)
            endings.append(self._events.logs if step.last else None)
        return endings
