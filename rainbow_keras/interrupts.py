"""Letting Ctrl-C and SIGTERM stop a run between steps, where its state is fit to save."""

import signal
import threading
from typing import Any

_DEFAULT_HANDLERS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Interrupts:
    """While entered, a signal only sets `received`. A second one acts at once.

    SIGTERM is delivered again on leaving, so the process still ends as its sender expects.
    Handlers that the program installed itself are left alone.
    """

    def __init__(self) -> None:
        self.received: int | None = None
        self._taken: list[signal.Signals] = []

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            self._taken = [
                s for s, usual in _DEFAULT_HANDLERS.items() if signal.getsignal(s) == usual
            ]
            for number in self._taken:
                signal.signal(number, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        self._give_back()
        if self.received == signal.SIGTERM:
            signal.raise_signal(signal.SIGTERM)

    def _note(self, number: int, frame: Any) -> None:
        self.received = number
        self._give_back()

    def _give_back(self) -> None:
        while self._taken:
            number = self._taken.pop()
            signal.signal(number, _DEFAULT_HANDLERS[number])  # type: ignore[arg-type]
