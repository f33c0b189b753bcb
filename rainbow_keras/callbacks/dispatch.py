"""Calling both kinds of callback: keras-rl's, and Keras 3's."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import rl.callbacks
import rl.core

from rainbow_keras.acting.events import Events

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
}
_EPISODE_KEYS = ("episode_reward", "episode_score", "nb_episode_steps", "nb_steps")
_BASES = (rl.callbacks.Callback, keras.callbacks.Callback)


class Dispatcher(Events):
    """Skips hooks that nobody overrides, so idle callbacks cost nothing per step."""

    def __init__(
        self, callbacks: Sequence[Any], agent: rl.core.Agent, hooks: Any, env: Any, **params: Any
    ) -> None:
        """`hooks` are the agent's own two, for the very beginning and the very end of the run."""
        params["env"] = getattr(getattr(env, "spec", None), "id", None)
        self.history = keras.callbacks.History()
        self.history.history = {key: [] for key in _EPISODE_KEYS}
        first = keras.callbacks.LambdaCallback(on_train_begin=lambda logs: hooks[0]())
        last = keras.callbacks.LambdaCallback(on_train_end=lambda logs: hooks[1]())
        callbacks = [first, self.history, *callbacks, last]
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
        super().__init__()
        for event, names in _HOOKS.items():
            self._listeners[event] = [hook for c in callbacks if (hook := _own_hook(c, names))]

    def sort_history(self) -> None:
        """By the episodes' numbers, and not in the order in which they ended."""
        history = self.history
        order = sorted(range(len(history.epoch)), key=history.epoch.__getitem__)
        history.epoch = sorted(history.epoch)
        history.history = {key: [each[i] for i in order] for key, each in history.history.items()}


def _own_hook(callback: Any, names: tuple[str, ...]) -> Callable[..., None] | None:
    for name in names:
        hook = getattr(callback, name, None)
        inherited = [getattr(base, name, None) for base in _BASES]
        if hook is not None and getattr(hook, "__func__", hook) not in inherited:
            return hook
    return None
