"""What an actor sends: the calls that it made to its episodes' sinks, to be made again here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rainbow_keras.acting.actor import Mask, Sink
from rainbow_keras.observations import Codec

PARCEL_STEPS = 50


class Call(NamedTuple):
    episode: int  # as its actor numbers them
    method: str  # "open", or one of `Sink`'s
    action: int = 0
    reward: float = 0.0
    terminal: bool = False
    mask: Mask = None


@dataclass(slots=True)
class Parcel:
    calls: list[Call]
    frames: np.ndarray  # one for each "open" and "append", in their order
    endings: list[dict[str, Any] | None]  # for each step, the logs of the episode that it ended
    codec: Codec | None = None  # in an actor's first parcel
    errors: np.ndarray | None = None  # of the transitions that these calls complete
    seconds_working: float = 0.0
    seconds_waiting: float = 0.0


class Outbox:
    """Opens sinks that only write down what they are told."""

    def __init__(self) -> None:
        self._calls: list[Call] = []
        self._frames: list[np.ndarray] = []
        self._nb_episodes = 0

    def open(self, frame: np.ndarray) -> Sink:
        self._nb_episodes += 1
        self.note(Call(self._nb_episodes, "open"), frame)
        return _NotingSink(self, self._nb_episodes)

    def note(self, call: Call, frame: np.ndarray | None = None) -> None:
        self._calls.append(call)
        if frame is not None:
            self._frames.append(frame)

    def pack(self, endings: list[dict[str, Any] | None]) -> Parcel:
        parcel = Parcel(self._calls, np.array(self._frames), endings)
        self._calls, self._frames = [], []
        return parcel


@dataclass(slots=True)
class _NotingSink:
    outbox: Outbox
    episode: int

    def append(
        self, action: int, reward: float, next_frame: np.ndarray, terminal: bool, next_mask: Mask
    ) -> None:
        call = Call(self.episode, "append", action, reward, terminal, next_mask)
        self.outbox.note(call, next_frame)

    def cut(self) -> None:
        self.outbox.note(Call(self.episode, "cut"))

    def close(self) -> None:
        self.outbox.note(Call(self.episode, "close"))


class Inbox:
    """Takes one actor's parcels, in the order in which it packed them."""

    def __init__(self, open_sink: Callable[[np.ndarray], Sink]) -> None:
        self._open_sink = open_sink
        self._sinks: dict[int, Sink] = {}

    def unpack(self, parcel: Parcel) -> None:
        frames = (parcel.frames[index, ...] for index in range(len(parcel.frames)))
        for episode, method, action, reward, terminal, mask in parcel.calls:
            if method == "append":
                self._sinks[episode].append(action, reward, next(frames), terminal, mask)
            elif method == "open":
                self._sinks[episode] = self._open_sink(next(frames))
            elif method == "cut":
                self._sinks[episode].cut()
            else:
                self._sinks.pop(episode).close()

    def close(self) -> None:
        """Ends the open episodes at their last step that arrived, as a time limit would."""
        while self._sinks:
            self._sinks.popitem()[1].close()
