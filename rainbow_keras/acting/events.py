"""What happens in a run, told to whoever listens."""

from collections.abc import Callable
from typing import Any

Logs = dict[str, Any] | None


class Events:
    """Takes the hooks to call, by the name of their event."""

    def __init__(self, **listeners: list[Callable[..., None]]) -> None:
        self._listeners = listeners

    def listens_to(self, event: str) -> bool:
        return bool(self._listeners.get(event))

    def emit(self, event: str, subject: Any, logs: Logs = None) -> None:
        """An event of an episode, a step or an action."""
        for hook in self._listeners.get(event, ()):
            hook(subject, {} if logs is None else logs)

    def announce(self, event: str, logs: Logs = None) -> None:
        """The beginning or the end of a run."""
        for hook in self._listeners.get(event, ()):
            hook({} if logs is None else logs)
