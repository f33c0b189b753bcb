"""The course of one `fit` or `test`: set up the loop, run it, and close it whatever happens."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.env_loop import EnvLoop
from rainbow_keras.callbacks.dispatch import Dispatcher
from rainbow_keras.envs.spaces import LONG_EPISODE
from rainbow_keras.seeding import draw_seed
from rainbow_keras.training.interrupts import Interrupts
from rainbow_keras.training.trainer import Trainer


def fit(
    trainer: Trainer, envs: EnvLoop, events: Dispatcher, nb_steps: int, stopped: Callable[[], bool]
) -> None:
    last_step, updates_before = trainer.step + nb_steps, trainer.nb_updates
    trainer.plan.cover(trainer.step, nb_steps, trainer.config.nb_steps_warmup)

    def numbers() -> Iterator[int]:
        while True:
            trainer.nb_episodes += 1
            yield trainer.nb_episodes - 1

    def should_stop() -> bool:
        return trainer.step >= last_step or stopped() or bool(interrupts.received)

    trainer.open_lanes(envs.lanes.size)
    envs.rewind(numbers(), (draw_seed(trainer.env_rng) for _ in itertools.count()))
    envs.step = trainer.step
    with announced(events) as interrupts, envs:
        try:
            while not should_stop():
                trainer.train_step(envs, should_stop)
        finally:
            trainer.open_lanes(1)
    if trainer.step >= last_step and trainer.nb_updates == updates_before:
        warn_of_no_updates(trainer, nb_steps)


def fit_from_memory(
    trainer: Trainer, events: Dispatcher, nb_steps: int, stopped: Callable[[], bool]
) -> None:
    """Steps without an env: each counts towards an update and a sync, but stores nothing."""
    if len(trainer.memory) < trainer.config.batch_size:
        raise ValueError(
            f"With no env, the memory needs batch_size={trainer.config.batch_size} transitions, "
            f"and it has {len(trainer.memory)}. Fill it with add_episode()."
        )
    trainer.plan.cover(trainer.step, nb_steps, 0)
    last_step = trainer.step + nb_steps
    with announced(events) as interrupts:
        while trainer.step < last_step and not (stopped() or interrupts.received):
            events.emit("on_step_begin", trainer.step)
            trainer.count_step(needs_warm_up=False)
            trainer.learn_when_due()
            events.emit("on_step_end", trainer.step - 1, {"metrics": trainer.metrics})


@contextlib.contextmanager
def announced(events: Dispatcher) -> Iterator[Interrupts]:
    """Tells the callbacks when training begins, and how it ends."""
    with Interrupts() as interrupts:
        events.announce("on_train_begin")
        logs = {"did_abort": True, "did_fail": True}
        try:
            with contextlib.suppress(KeyboardInterrupt):
                yield interrupts
                logs["did_abort"] = bool(interrupts.received)
            logs["did_fail"] = False
        finally:
            events.announce("on_train_end", logs)
    events.history.interrupted = logs["did_abort"]


def test(actor: Actor, envs: EnvLoop, events: Dispatcher, nb_episodes: int, seed: int) -> None:
    history, nb_lanes = events.history, envs.lanes.size
    history.interrupted = False
    actor.reset(nb_lanes)
    events.announce("on_test_begin")
    try:
        # In waves of one episode per lane. Taking the first to finish would favour short ones.
        for first in range(0, nb_episodes, nb_lanes):
            wave = range(first, min(first + nb_lanes, nb_episodes))
            envs.rewind(iter(wave), itertools.count(seed + first))
            with envs:
                _play_wave(actor, envs, len(wave))
    except KeyboardInterrupt:
        history.interrupted = True
    finally:
        events.announce("on_test_end")
        order = np.argsort(history.epoch)
        history.epoch = sorted(history.epoch)
        history.history = {key: [each[i] for i in order] for key, each in history.history.items()}


def _play_wave(actor: Actor, envs: EnvLoop, nb_episodes: int) -> None:
    for count in itertools.count():
        if envs.nb_reported == nb_episodes:
            return
        if Interrupts.pending():
            raise KeyboardInterrupt
        if count == LONG_EPISODE and envs.may_never_end:
            warnings.warn(
                f"A test episode has lasted {count:,} steps. The env has no time limit, and a "
                "greedy agent can go round in circles for ever. Pass nb_max_episode_steps=.",
                stacklevel=4,
            )
        _play_step(actor, envs)


def _play_step(actor: Actor, envs: EnvLoop) -> None:
    for start in envs.starts():
        actor.begin(*start)
    envs.send(actor.act(envs.waiting()))
    for step in envs.receive():
        actor.observe(step.lane, step.reward, step.observation, step.mask, step.terminal)
        envs.report(step, None)


def warn_of_no_updates(trainer: Trainer, nb_steps: int) -> None:
    config = trainer.config
    if trainer.nb_updates == 0 or trainer.step <= trainer.warm_until:
        warnings.warn(
            f"No update ran in these {nb_steps:,} steps. Learning starts after step "
            f"{trainer.warm_until:,} (nb_steps_warmup), once the memory holds "
            f"batch_size={config.batch_size} transitions. Raise nb_steps.",
            stacklevel=4,
        )
