"""Steps from actors elsewhere: take a parcel, store it, and learn as if its steps were our own."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any, NamedTuple

from rainbow_keras.acting.env_loop import Rules
from rainbow_keras.acting.events import Events
from rainbow_keras.apex.actor_pool import Crew, Delivery
from rainbow_keras.apex.traffic import Traffic
from rainbow_keras.apex.worker import Job
from rainbow_keras.training.loop import Source
from rainbow_keras.training.trainer import ShouldStop, Trainer

_READING_STEPS = 1_000
_STEPS_PER_CALL = 16  # their updates share a call into TensorFlow, as those of 16 envs would


class RemoteEnvs(NamedTuple):
    """Takes the place of the env in `RainbowAgent.fit`."""

    ray: Any  # the module, connected
    nb_actors: int
    open_env: Callable[[], AbstractContextManager[Any]]
    make_torso: Callable[[], Any] = lambda: None

    @contextmanager
    def source(
        self, trainer: Trainer, processor: Any, rules: Rules, events: Events
    ) -> Iterator[Source]:
        """The crew goes after the `fit` within, so that no checkpoint has to wait for it."""
        parts = trainer.config, trainer.actor.codec, processor, rules
        job = Job(self.open_env, self.make_torso, *parts)
        with closing(Crew(self.ray, self.nb_actors, job, trainer)) as crew:
            yield functools.partial(_from_actors, trainer, crew, events)


def _from_actors(trainer: Trainer, crew: Crew, events: Events, should_stop: ShouldStop) -> None:
    trainer.expect_lanes(_STEPS_PER_CALL)
    try:
        crew.start()
        _learn_from(crew, trainer, events, should_stop)
    finally:
        crew.end_episodes()
        trainer.remote_epsilon = None


def _learn_from(crew: Crew, trainer: Trainer, events: Events, should_stop: ShouldStop) -> None:
    traffic = Traffic()
    while not should_stop():
        began = time.perf_counter()
        has_answer = crew.wait()
        traffic.learner_waited += time.perf_counter() - began
        if not has_answer or should_stop() or (delivery := crew.take()) is None:
            continue
        traffic.count(delivery.parcel, trainer.nb_updates - delivery.order.nb_updates)
        _store(trainer, delivery)

        for ending in delivery.parcel.endings:
            if should_stop():
                return
            events.emit("on_step_begin", trainer.step)
            if ending is not None:
                trainer.count_episode(ending["nb_episode_steps"])
            trainer.count_step()
            trainer.learn_when_due()
            logs: dict[str, Any] = {"metrics": trainer.metrics}
            if (trainer.step % _READING_STEPS == 0 or should_stop()) and traffic.has_parcels():
                logs["actors"] = traffic.read() | {"replaced": crew.nb_replaced}
                traffic = Traffic()
            events.emit("on_step_end", trainer.step - 1, logs)
            if ending is not None and delivery.is_reported:
                events.emit("on_episode_begin", episode := trainer.number_episode())
                events.emit("on_episode_end", episode, ending | {"nb_steps": trainer.step})


def _store(trainer: Trainer, delivery: Delivery) -> None:
    parcel = delivery.parcel
    if parcel.codec is not None and not trainer.actor.codec.is_settled:
        trainer.learner.online.accept(parcel.codec)
        trainer.actor.codec = parcel.codec
    if parcel.errors is not None:
        trainer.memory.expect(parcel.errors)
    delivery.inbox.unpack(parcel)
    if delivery.is_reported:
        trainer.remote_epsilon = delivery.order.epsilon
