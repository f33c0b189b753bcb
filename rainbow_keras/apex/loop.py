"""Steps from actors elsewhere: take a rollout, store it, and learn as if its steps were our own."""

import dataclasses
import functools
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from types import ModuleType
from typing import NamedTuple

import keras

from rainbow_keras.acting.env_loop import EpisodeOptions
from rainbow_keras.acting.events import Events
from rainbow_keras.apex.actor_pool import ActorPool, Response
from rainbow_keras.apex.throughput import Throughput
from rainbow_keras.apex.worker import Job
from rainbow_keras.envs.spaces import Env, Processor
from rainbow_keras.training.loop import Source
from rainbow_keras.training.trainer import ShouldStop, Trainer
from rainbow_keras.type_aliases import Logs

_READING_STEPS = 1_000  # between two readings of the throughput
_STEPS_PER_CALL = 16  # their updates share a call into TensorFlow, as those of 16 envs would


class RemoteEnvs(NamedTuple):
    """Takes the place of the env in `RainbowAgent.fit`."""

    ray: ModuleType  # connected already
    nb_actors: int
    open_env: Callable[[], AbstractContextManager[Env]]
    make_torso: Callable[[], keras.Model | None] = lambda: None

    @contextmanager
    def source(
        self, trainer: Trainer, processor: Processor, options: EpisodeOptions, events: Events
    ) -> Iterator[Source]:
        """The actors are closed after the `fit` within, so that no checkpoint waits for that."""
        if trainer.explorer is not None:
            raise ValueError("Actors cannot use enable_deep_exploration. Drop one of the two.")
        job = Job(
            self.open_env,
            self.make_torso,
            dataclasses.replace(trainer.config, **vars(trainer.pace)),
            trainer.actor.codec,
            processor,
            options,
            has_rewriters=bool(trainer.writers.rewriters),
        )
        with closing(ActorPool(self.ray, self.nb_actors, job, trainer)) as pool:
            yield functools.partial(_from_actors, trainer, pool, events)


def _from_actors(
    trainer: Trainer, pool: ActorPool, events: Events, should_stop: ShouldStop
) -> None:
    trainer.expect_envs(_STEPS_PER_CALL)
    try:
        pool.start()
        _learn_from(pool, trainer, events, should_stop)
    finally:
        pool.end_episodes()
        trainer.remote_epsilon = None


def _learn_from(pool: ActorPool, trainer: Trainer, events: Events, should_stop: ShouldStop) -> None:
    throughput = Throughput()
    while not should_stop():
        began = time.perf_counter()
        has_response = pool.wait()
        throughput.learner_waited += time.perf_counter() - began
        response = pool.take() if has_response and not should_stop() else None
        if response is None:
            continue
        throughput.count(response.rollout, trainer.nb_updates - response.request.nb_updates)
        _store(trainer, response)

        step_rewards = deque(response.rollout.step_rewards if response.is_reported else ())
        for episode_logs in response.rollout.episode_logs:
            if should_stop():
                return
            events.emit("on_step_begin", trainer.step)
            if episode_logs is not None:
                trainer.count_episode(episode_logs["nb_episode_steps"])
            trainer.count_step()
            trainer.learn_when_due()
            if step_rewards and episode_logs is None:
                reward, score = step_rewards.popleft()
                for hook in events.hooks("add_step_reward"):
                    hook(reward, score)
            logs: Logs = {"metrics": trainer.metrics}
            if (trainer.step % _READING_STEPS == 0 or should_stop()) and throughput.has_rollouts():
                logs["actors"] = throughput.read() | {"replaced": pool.nb_replaced}
                throughput = Throughput()
            events.emit("on_step_end", trainer.step - 1, logs)
            if episode_logs is not None and response.is_reported:
                episode = trainer.next_episode_number()
                events.emit("on_episode_begin", episode)
                events.emit("on_episode_end", episode, episode_logs | {"nb_steps": trainer.step})


def _store(trainer: Trainer, response: Response) -> None:
    rollout = response.rollout
    if rollout.codec is not None and not trainer.actor.codec.is_settled:
        trainer.actor.accept(rollout.codec)
    if rollout.errors is not None:
        trainer.memory.expect(rollout.errors)
    response.writer.write(rollout)
    if response.is_reported:
        trainer.remote_epsilon = response.request.epsilon
