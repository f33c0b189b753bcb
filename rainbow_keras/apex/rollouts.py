"""What an actor sends: the calls that it made to its episodes' writers, to be made again here."""

import functools
import itertools
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from rainbow_keras.acting.actor import OpenWriter, Writer
from rainbow_keras.observations import Codec

PARCEL_STEPS = 50

Call = tuple[Any, ...]  # the episode, "open" or a method of `Writer`, and its arguments


@dataclass(slots=True)
class Parcel:
    calls: list[Call]
    endings: list[dict[str, Any] | None]  # for each step, the logs of the episode that it ended
    codec: Codec | None = None  # in an actor's first parcel
    errors: np.ndarray | None = None  # of the transitions that these calls complete
    seconds_working: float = 0.0
    seconds_waiting: float = 0.0


class Outbox:
    """Opens writers that only note what they are told."""

    def __init__(self) -> None:
        self._calls: list[Call] = []
        self._episodes = itertools.count()

    def open(self, frame: np.ndarray) -> Any:
        episode, methods = next(self._episodes), ("append", "cut", "close")
        self._note(episode, "open", frame)
        return SimpleNamespace(**{m: functools.partial(self._note, episode, m) for m in methods})

    def pack(self, endings: list[dict[str, Any] | None]) -> Parcel:
        parcel, self._calls = Parcel(self._calls, endings), []
        return parcel

    def _note(self, *call: Any) -> None:
        self._calls.append(call)


class Inbox:
    """Takes one actor's parcels, in the order in which it packed them."""

    def __init__(self, open_writer: OpenWriter) -> None:
        self._open_writer = open_writer
        self._writers: dict[int, Writer] = {}

    def unpack(self, parcel: Parcel) -> None:
        for episode, method, *arguments in parcel.calls:
            if method == "open":
                self._writers[episode] = self._open_writer(*arguments)
            elif method == "close":
                self._writers.pop(episode).close()
            else:
                getattr(self._writers[episode], method)(*arguments)

    def close(self) -> None:
        """Ends the open episodes at their last step that arrived, as a time limit would."""
        while self._writers:
            self._writers.popitem()[1].close()
