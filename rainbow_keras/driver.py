"""The course of one `fit` or `test`: set up the loop, run it, and close it whatever happens."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from keras.callbacks import History

from rainbow_keras.actor import Actor
from rainbow_keras.callbacks.dispatch import Dispatcher
from rainbow_keras.envs.processors import NO_PROCESSOR
from rainbow_keras.interrupts import Interrupts
from rainbow_keras.loop import Loop, Rules
from rainbow_keras.seeding import draw_seed, generator
from rainbow_keras.trainer import Trainer

_EPISODE_KEYS = ("episode_reward", "episode_score", "nb_episode_steps", "nb_steps")


def train(
    agent: Any, trainer: Trainer, env: Any, nb_steps: int, callbacks: list[Any], rules: Rules
) -> History:
    history = _history()
    dispatcher = Dispatcher([history, *callbacks])
    loop = _loop(agent, trainer, env, dispatcher, rules, trainer.env_rng)
    last_step, updates_before = trainer.step + nb_steps, trainer.nb_updates

    def numbers() -> Iterator[int]:
        while True:
            trainer.nb_episodes += 1
            yield trainer.nb_episodes - 1

    with Interrupts() as interrupts, _mode(agent, True, trainer.policy_rng):

        def should_stop() -> bool:
            return trainer.step >= last_step or agent.stop_training or bool(interrupts.received)

        agent.stop_training = False
        trainer.open_lanes(loop.lanes.size)
        loop.rewind(numbers(), (draw_seed(trainer.env_rng) for _ in itertools.count()))
        dispatcher.attach(agent, env, {"nb_steps": nb_steps})
        agent._on_train_begin()
        dispatcher.announce("on_train_begin")
        logs = {"did_abort": True, "did_fail": True}
        try:
            with contextlib.suppress(KeyboardInterrupt):
                while not should_stop():
                    loop.round(should_stop)
                logs["did_abort"] = bool(interrupts.received)
            logs["did_fail"] = False
        finally:
            trainer.open_lanes(1)
            dispatcher.announce("on_train_end", logs)
            agent._on_train_end()

    history.interrupted = logs["did_abort"]
    if trainer.step >= last_step and trainer.nb_updates == updates_before:
        _warn_of_no_updates(trainer, nb_steps)
    return history


def test(
    agent: Any,
    actor: Actor,
    env: Any,
    nb_episodes: int,
    callbacks: list[Any],
    rules: Rules,
    seed: int,
) -> History:
    history = _history()
    dispatcher = Dispatcher([history, *callbacks])
    loop = _loop(agent, actor, env, dispatcher, rules, generator(seed, "start steps"))
    during_fit = agent.training
    with _mode(agent, False, generator(seed, "test policy")):
        dispatcher.attach(agent, env, {"nb_episodes": nb_episodes})
        agent._on_test_begin()
        dispatcher.announce("on_test_begin")
        history.interrupted = False
        try:
            # In waves of one episode per lane. Taking the first to finish would favour short ones.
            for first in range(0, nb_episodes, loop.lanes.size):
                wave = range(first, min(first + loop.lanes.size, nb_episodes))
                loop.rewind(iter(wave), itertools.count(seed + first))
                while loop.nb_reported < len(wave):
                    loop.round(lambda: False)
        except KeyboardInterrupt:
            if during_fit:
                raise
            history.interrupted = True
        finally:
            dispatcher.announce("on_test_end")
            agent._on_test_end()
    order = np.argsort(history.epoch)
    history.epoch = sorted(history.epoch)
    history.history = {key: [values[i] for i in order] for key, values in history.history.items()}
    return history


def _history() -> History:
    history = History()
    history.history = {key: [] for key in _EPISODE_KEYS}
    return history


def _loop(
    agent: Any,
    actor: Actor,
    env: Any,
    dispatcher: Dispatcher,
    rules: Rules,
    rng: np.random.Generator,
) -> Loop:
    processor = agent.processor or NO_PROCESSOR
    return Loop(env, actor, processor, dispatcher, rules, rng, agent._extra_metrics)


@contextlib.contextmanager
def _mode(agent: Any, training: bool, rng: np.random.Generator) -> Iterator[None]:
    """Restores the agent afterwards, which lets a test run in the middle of training."""
    before = agent.training, agent._rng, getattr(agent, "history", None)
    agent.training, agent._rng = training, rng
    try:
        yield
    finally:
        agent.training, agent._rng = before[:2]
        if not training:
            agent.history = before[2]


def _warn_of_no_updates(trainer: Trainer, nb_steps: int) -> None:
    config = trainer.config
    if trainer.nb_updates == 0 or trainer.step <= trainer.warm_until:
        warnings.warn(
            f"No update ran in these {nb_steps:,} steps. Learning starts after step "
            f"{trainer.warm_until:,} (nb_steps_warmup), once the memory holds "
            f"batch_size={config.batch_size} transitions. Raise nb_steps.",
            stacklevel=4,
        )
