"""Calling both kinds of callback: keras-rl's, and Keras 3's."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import rl.callbacks
import rl.core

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


class Dispatcher:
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
        self._listeners = {
            event: [hook for callback in callbacks if (hook := _own_hook(callback, names))]
            for event, names in _HOOKS.items()
        }

    def listens_to(self, event: str) -> bool:
        return bool(self._listeners[event])

    def emit(self, event: str, subject: Any, logs: dict[str, Any] | None = None) -> None:
        """An event of an episode, a step or an action."""
        for hook in self._listeners[event]:
            hook(subject, {} if logs is None else logs)

    def announce(self, event: str, logs: dict[str, Any] | None = None) -> None:
        """The beginning or the end of a run."""
        for hook in self._listeners[event]:
            hook({} if logs is None else logs)


def _own_hook(callback: Any, names: tuple[str, ...]) -> Callable[..., None] | None:
    for name in names:
        hook = getattr(callback, name, None)
        inherited = [getattr(base, name, None) for base in _BASES]
        if hook is not None and getattr(hook, "__func__", hook) not in inherited:
            return hook
    return None
