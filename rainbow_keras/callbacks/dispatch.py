"""Calling both kinds of callback: keras-rl's, and Keras 3's."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import keras
import rl.callbacks
import rl.core

from rainbow_keras.acting.events import Events
from rainbow_keras.envs.spaces import Env

Callback: TypeAlias = rl.callbacks.Callback | keras.callbacks.Callback

# Each event's hooks; a callback gets the first that it overrides. Keras callbacks see an episode
# as an epoch and a step as a batch. keras-rl's expect the train hooks around a test too.
_HOOKS = {
    "on_train_begin": ("on_train_begin",),
    "on_train_end": ("on_train_end",),
    "on_test_begin": ("on_test_begin", "on_train_begin"),
    "on_test_end": ("on_test_end", "on_train_end"),
    "on_episode_begin": ("on_episode_begin", "on_epoch_begin"),
    "on_episode_end": ("on_episode_end", "on_epoch_end"),
    "on_step_begin": ("on_step_begin", "on_batch_begin", "on_train_batch_begin"),
    "on_step_end": ("on_step_end", "on_batch_end", "on_train_batch_end"),
    "on_action_begin": ("on_action_begin",),
    "on_action_end": ("on_action_end",),
    "wrap_writer": ("wrap_writer",),  # for a callback that wants to see what is stored
    "add_step_reward": ("add_step_reward",),  # for each step that ends no episode
}
_EPISODE_KEYS = ("episode_reward", "episode_score", "nb_episode_steps", "nb_steps")
_BASES = (rl.callbacks.Callback, keras.callbacks.Callback)


class Dispatcher(Events):
    """Skips hooks that nobody overrides, so idle callbacks cost nothing per step.

    Args:
        callbacks: in the order in which they are called.
        agent: what they see as their `model`.
        env: what keras-rl's see as their `env`.
        **params: what they see as their `params`.
    """

    def __init__(
        self, callbacks: Sequence[Callback], agent: rl.core.Agent, env: Env | None, **params: object
    ) -> None:
        params["env"] = getattr(getattr(env, "spec", None), "id", None)
        for callback in callbacks:
            if not isinstance(callback, _BASES):
                raise TypeError(
                    "Each callback must be an instance of rl.callbacks.Callback or "
                    f"keras.callbacks.Callback; got {callback!r}."
                )
            callback.set_model(agent)
            callback.set_params(params)
            if hasattr(callback, "_set_env"):
                callback._set_env(env)
        hooks = {event: _own_hooks(callbacks, names) for event, names in _HOOKS.items()}
        super().__init__(**hooks)


def between(
    begin: Callable[[], None], callbacks: Sequence[Callback], end: Callable[[], None]
) -> list[Callback]:
    """The callbacks, with a function for the very beginning of the run, and one for its end."""
    first = keras.callbacks.LambdaCallback(on_train_begin=lambda logs: begin())
    last = keras.callbacks.LambdaCallback(on_train_end=lambda logs: end())
    return [first, *callbacks, last]


def new_history() -> keras.callbacks.History:
    """It has the usual keys even if no episode ends."""
    history = keras.callbacks.History()
    history.history = {key: [] for key in _EPISODE_KEYS}
    return history


def sort_by_episode(history: keras.callbacks.History) -> None:
    """With many envs, episodes do not end in the order of their numbers."""
    order = sorted(range(len(history.epoch)), key=history.epoch.__getitem__)
    history.epoch = sorted(history.epoch)
    history.history = {key: [each[i] for i in order] for key, each in history.history.items()}


def _own_hooks(callbacks: Sequence[Callback], names: tuple[str, ...]) -> list[Callable]:
    hooks = (_own_hook(callback, names) for callback in callbacks)
    return [hook for hook in hooks if hook is not None]


def _own_hook(callback: Callback, names: tuple[str, ...]) -> Callable | None:
    for name in names:
        hook = getattr(callback, name, None)
        inherited = [getattr(base, name, None) for base in _BASES]
        if hook is not None and getattr(hook, "__func__", hook) not in inherited:
            return hook
    return None
