"""What happens in a run, told to whoever listens."""

from collections.abc import Callable

from rainbow_keras.type_aliases import Logs


class Events:
    """Takes the hooks to call, by the name of their event."""

    def __init__(self, **hooks: list[Callable]) -> None:
        self._hooks = hooks

    def hooks(self, event: str) -> list[Callable]:
        return self._hooks.get(event, [])

    def emit(self, event: str, subject: object, logs: Logs | None = None) -> None:
        """An event of an episode, a step or an action."""
        for hook in self._hooks.get(event, ()):
            hook(subject, {} if logs is None else logs)

    def announce(self, event: str, logs: Logs | None = None) -> None:
        """The beginning or the end of a run."""
        for hook in self._hooks.get(event, ()):
            hook({} if logs is None else logs)
