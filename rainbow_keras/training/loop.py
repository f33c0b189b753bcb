"""The course of one `fit` or `test`: announce it, run it, and close it whatever happens."""

import contextlib
import itertools
import warnings
from collections.abc import Callable

from rainbow_keras.acting.actor import Actor
from rainbow_keras.acting.collector import Play
from rainbow_keras.acting.env_loop import EnvLoop
from rainbow_keras.acting.events import Events
from rainbow_keras.seeding import draw_seed
from rainbow_keras.training.interrupts import Interrupts
from rainbow_keras.training.trainer import ShouldStop, Trainer

_LONG_EPISODE = 10_000  # steps

Source = Callable[[ShouldStop], None]  # takes steps until told to stop


def fit(
    trainer: Trainer, source: Source, events: Events, nb_steps: int, stopped: ShouldStop
) -> bool:
    """Steps come from envs, from the memory alone or from actors. Returns if it was interrupted."""
    last_step, updates_before = trainer.step + nb_steps, trainer.nb_updates
    logs = {"did_abort": True, "did_fail": True}
    with Interrupts() as signals:
        events.announce("on_train_begin")
        try:
            with contextlib.suppress(KeyboardInterrupt):
                try:
                    source(lambda: trainer.step >= last_step or stopped() or bool(signals.received))
                finally:
                    trainer.actor.reset(1)
                    trainer.expect_lanes(1)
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
            stacklevel=3,
        )
    return logs["did_abort"]


def from_envs(trainer: Trainer, envs: EnvLoop, should_stop: ShouldStop) -> None:
    seeds = (draw_seed(trainer.env_rng) for _ in itertools.count())
    play, envs.step = Play(trainer.actor, envs), trainer.step
    trainer.expect_lanes(envs.lanes.size)
    with envs.playing(iter(trainer.number_episode, None), seeds):
        while not should_stop():
            trainer.train_step(play, should_stop)


def from_memory(trainer: Trainer, events: Events) -> Source:
    """Steps without an env: each counts towards an update and a sync, but stores nothing."""
    if len(trainer.memory) < trainer.config.batch_size:
        raise ValueError(
            f"With no env, the memory needs batch_size={trainer.config.batch_size} transitions, "
            f"and it has {len(trainer.memory)}. Fill it with add_episode()."
        )

    def source(should_stop: ShouldStop) -> None:
        while not should_stop():
            events.emit("on_step_begin", trainer.step)
            trainer.count_step(needs_warm_up=False)
            trainer.learn_when_due()
            events.emit("on_step_end", trainer.step - 1, {"metrics": trainer.metrics})

    return source


def patience(trainer: Trainer) -> int:
    """Steps in a test episode with no time limit, where a greedy agent can circle for ever."""
    return max(_LONG_EPISODE, 2 * trainer.longest_episode)


def test(actor: Actor, envs: EnvLoop, events: Events, nb_episodes: int, seed: int) -> bool:
    """Returns whether it was interrupted."""
    play, nb_lanes = Play(actor, envs), envs.lanes.size
    events.announce("on_test_begin")
    try:
        # In waves of one episode per lane. Taking the first to finish would favour short ones.
        for first in range(0, nb_episodes, nb_lanes):
            wave = range(first, min(first + nb_lanes, nb_episodes))
            with envs.playing(iter(wave), itertools.count(seed + first)):
                while envs.nb_reported < len(wave):
                    if Interrupts.pending():
                        raise KeyboardInterrupt
                    for step in play.round():
                        envs.report(step, None)
    except KeyboardInterrupt:
        return True
    finally:
        events.announce("on_test_end")
    return False
