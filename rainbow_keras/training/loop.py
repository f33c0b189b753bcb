"""The loops of `fit` and `test`: announce the run, take its steps, and end it whatever happens."""

import contextlib
import itertools
import warnings
from collections.abc import Callable

from rainbow_keras.acting.collector import Collector
from rainbow_keras.acting.env_loop import EnvLoop
from rainbow_keras.acting.events import Events
from rainbow_keras.seeding import draw_seed
from rainbow_keras.training.interrupts import Interrupts
from rainbow_keras.training.trainer import ShouldStop, Trainer

_LONG_EPISODE = 10_000  # steps

Source = Callable[[ShouldStop], None]  # takes steps until it is told to stop


def fit(
    trainer: Trainer, source: Source, events: Events, nb_steps: int, is_stopped: ShouldStop
) -> bool:
    """Steps come from envs, from the memory alone or from actors. Returns if it was interrupted."""
    last_step = trainer.step + nb_steps
    updates_before = trainer.nb_updates
    logs = {"did_abort": True, "did_fail": True}
    with Interrupts() as signals:

        def should_stop() -> bool:
            return trainer.step >= last_step or is_stopped() or bool(signals.received)

        events.announce("on_train_begin")
        try:
            with contextlib.suppress(KeyboardInterrupt):
                _take_steps(trainer, source, events, should_stop)
                logs["did_abort"] = bool(signals.received)
            logs["did_fail"] = False
        finally:
            events.announce("on_train_end", logs)

    is_cold = trainer.nb_updates == 0 or trainer.step <= trainer.warm_until
    if trainer.step >= last_step and trainer.nb_updates == updates_before and is_cold:
        warnings.warn(
            f"No update ran in these {nb_steps:,} steps. Learning starts after step "
            f"{trainer.warm_until:,} (nb_steps_warmup), once the memory holds "
            f"batch_size={trainer.config.batch_size} transitions. Raise nb_steps.",
            stacklevel=4,
        )
    return logs["did_abort"]


def from_envs(trainer: Trainer, envs: EnvLoop) -> Source:
    def source(should_stop: ShouldStop) -> None:
        collector = Collector(trainer.actor, envs)
        envs.step = trainer.step
        trainer.expect_envs(envs.nb_envs)
        numbers = (trainer.next_episode_number() for _ in itertools.count())
        seeds = (draw_seed(trainer.env_rng) for _ in itertools.count())
        with envs.playing(numbers, seeds):
            while not should_stop():
                trainer.train_step(collector, should_stop)

    return source


def from_memory(trainer: Trainer, events: Events) -> Source:
    """Steps without an env: each counts towards an update and a sync, but stores nothing."""
    if len(trainer.memory) < trainer.config.batch_size:
        raise ValueError(
            f"With no env, the memory needs batch_size={trainer.config.batch_size} transitions, "
            f"and it has {len(trainer.memory)}. Add more logs, or lower batch_size."
        )
    if trainer.config.target_update_unit == "episodes":
        raise ValueError(
            "With no env, no episode ends, so target_update_unit='episodes' would never update the "
            "target network. Build or load the agent with target_update_unit='steps'."
        )

    def source(should_stop: ShouldStop) -> None:
        while not should_stop():
            events.emit("on_step_begin", trainer.step)
            trainer.count_step(needs_warm_up=False)
            trainer.learn_when_due()
            events.emit("on_step_end", trainer.step - 1, {"metrics": trainer.metrics})

    return source


def test(collector: Collector, events: Events, nb_episodes: int, seed: int) -> bool:
    """Returns whether it was interrupted."""
    envs = collector.envs
    events.announce("on_test_begin")
    try:
        # Each env plays one episode at a time. Taking the first to finish would favour short ones.
        for first in range(0, nb_episodes, envs.nb_envs):
            numbers = range(first, min(first + envs.nb_envs, nb_episodes))
            with envs.playing(iter(numbers), itertools.count(seed + first)):
                while envs.nb_reported < len(numbers):
                    if Interrupts.pending():
                        raise KeyboardInterrupt
                    for env_index, step in collector.step():
                        envs.report(env_index, step, None)
    except KeyboardInterrupt:
        return True
    finally:
        events.announce("on_test_end")
    return False


def default_episode_limit(trainer: Trainer) -> int:
    """Steps in a test episode with no time limit, where a greedy agent can circle for ever."""
    return max(_LONG_EPISODE, 2 * trainer.longest_episode)


def _take_steps(trainer: Trainer, source: Source, events: Events, should_stop: ShouldStop) -> None:
    trainer.writers.wrappers = events.hooks("wrap_writer")
    try:
        source(should_stop)
    finally:
        trainer.writers.wrappers = ()
        trainer.actor.reset(1)
        trainer.expect_envs(1)
