"""Letting Ctrl-C and SIGTERM stop a run between steps, where its state is fit to save."""

import signal
import threading
from typing import Any, ClassVar

_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


class Interrupts:
    """While entered, a signal is only noted in `received`. Sent again, it acts at once.

    SIGTERM is delivered again on leaving, so the process still ends as its sender expects.
    Handlers that the program installed itself are left alone.
    """

    _entered: ClassVar[list["Interrupts"]] = []

    @classmethod
    def pending(cls) -> bool:
        """Whether a run around the caller has been told to stop."""
        return any(each.received for each in cls._entered)

    def __init__(self) -> None:
        self.received: set[int] = set()
        self._taken: list[int] = []

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            self._taken = [
                s for s, usual in _DEFAULT_HANDLERS.items() if signal.getsignal(s) == usual
            ]
            for number in self._taken:
                signal.signal(number, self._note)
        self._entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered.remove(self)
        for number in self._taken:
            signal.signal(number, _DEFAULT_HANDLERS[number])
        if signal.SIGTERM in self.received:
            signal.raise_signal(signal.SIGTERM)

    def _note(self, number: int, frame: Any) -> None:
        self.received.add(number)
        signal.signal(number, _DEFAULT_HANDLERS[number])
