"""`fit` with actors elsewhere: take a parcel, store it, and learn as if its steps were our own."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from rainbow_keras.acting.env_loop import Rules
from rainbow_keras.apex.collector import Job
from rainbow_keras.apex.crew import Crew, Delivery
from rainbow_keras.apex.traffic import Traffic
from rainbow_keras.callbacks.dispatch import Dispatcher
from rainbow_keras.training.course import announced, warn_of_no_updates
from rainbow_keras.training.trainer import Trainer

_READING_STEPS = 1_000
_STEPS_PER_CALL = 16  # their updates share a call into TensorFlow, as those of 16 envs would


class RemoteEnvs(NamedTuple):
    """Takes the place of the env in `RainbowAgent.fit`."""

    ray: Any  # the module, connected
    nb_actors: int
    open_env: Callable[[], AbstractContextManager[Any]]
    make_torso: Callable[[], Any] = lambda: None


def fit(
    trainer: Trainer,
    envs: RemoteEnvs,
    processor: Any,
    rules: Rules,
    events: Dispatcher,
    nb_steps: int,
    stopped: Callable[[], bool],
) -> None:
    last_step, updates_before = trainer.step + nb_steps, trainer.nb_updates
    trainer.plan.cover(trainer.step, nb_steps, trainer.config.nb_steps_warmup)
    job = Job(envs.open_env, envs.make_torso, trainer.config, trainer.actor.codec, processor, rules)

    def should_stop() -> bool:
        return trainer.step >= last_step or stopped() or bool(interrupts.received)

    trainer.open_lanes(_STEPS_PER_CALL)
    # The crew goes last, so that no checkpoint has to wait for it.
    with Crew(envs.ray, envs.nb_actors, job, trainer) as crew, announced(events) as interrupts:
        try:
            _learn_from(crew, trainer, events, should_stop)
        finally:
            crew.end_episodes()
            trainer.open_lanes(1)
            trainer.remote_epsilon = None
    if trainer.step >= last_step and trainer.nb_updates == updates_before:
        warn_of_no_updates(trainer, nb_steps)


def _learn_from(
    crew: Crew, trainer: Trainer, events: Dispatcher, should_stop: Callable[[], bool]
) -> None:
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
                trainer.count_episode()
            trainer.count_step()
            trainer.learn_when_due()
            logs: dict[str, Any] = {"metrics": trainer.metrics}
            if (trainer.step % _READING_STEPS == 0 or should_stop()) and traffic.has_parcels():
                logs["actors"] = traffic.read() | {"replaced": crew.nb_replaced}
                traffic = Traffic()
            events.emit("on_step_end", trainer.step - 1, logs)
            if ending is not None and delivery.is_reported:
                _report_episode(trainer, events, ending)


def _store(trainer: Trainer, delivery: Delivery) -> None:
    parcel = delivery.parcel
    if parcel.codec is not None and not trainer.actor.codec.is_settled:
        trainer.accept(parcel.codec)
        trainer.actor.codec = parcel.codec
    if parcel.errors is not None:
        trainer.memory.expect(parcel.errors)
    delivery.inbox.unpack(parcel)
    if delivery.is_reported:
        trainer.remote_epsilon = delivery.order.epsilon


def _report_episode(trainer: Trainer, events: Dispatcher, logs: dict[str, Any]) -> None:
    trainer.nb_episodes += 1
    events.emit("on_episode_begin", trainer.nb_episodes - 1)
    events.emit("on_episode_end", trainer.nb_episodes - 1, logs | {"nb_steps": trainer.step})
