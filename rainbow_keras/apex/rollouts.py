"""What an actor sends: the calls that it made to its episodes' writers, to be made again here."""

import itertools
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from rainbow_keras.episodes import OpenWriter, Step, Writer
from rainbow_keras.observations import Codec
from rainbow_keras.type_aliases import Logs

ROLLOUT_STEPS = 50


class WriterCall(NamedTuple):
    episode: int
    method: Literal["open", "append", "cut", "close"]
    step: Step | None = None


@dataclass(slots=True)
class Rollout:
    calls: list[WriterCall]
    episode_logs: list[Logs | None]  # for each step, those of the episode that it ended
    # The reward and the score of each step that ended no episode, if the env has no time limit.
    step_rewards: list[tuple[float, float]] = field(default_factory=list)
    codec: Codec | None = None  # in an actor's first rollout
    errors: np.ndarray | None = None  # of the transitions that these calls complete
    seconds_working: float = 0.0
    seconds_waiting: float = 0.0


class RolloutBuilder:
    """Opens writers that only note their calls.

    Args:
        keeps_info: whether the steps keep their `info`, which only episode rewriters read.
    """

    def __init__(self, keeps_info: bool = False) -> None:
        self._keeps_info = keeps_info
        self._calls: list[WriterCall] = []
        self._episodes = itertools.count()

    def open(self, first: Step) -> Writer:
        episode = next(self._episodes)
        self.note(WriterCall(episode, "open", first))
        return _NotingWriter(self, episode)

    def note(self, call: WriterCall) -> None:
        if call.step is not None:
            info = dict(call.step.info or {}) if self._keeps_info else {}
            call = call._replace(step=call.step._replace(info=info))
        self._calls.append(call)

    def build(self, episode_logs: list[Logs | None]) -> Rollout:
        """The calls since the last rollout."""
        rollout = Rollout(self._calls, episode_logs)
        self._calls = []
        return rollout


class _NotingWriter(NamedTuple):
    builder: RolloutBuilder
    episode: int

    def append(self, step: Step) -> None:
        self.builder.note(WriterCall(self.episode, "append", step))

    def cut(self) -> None:
        self.builder.note(WriterCall(self.episode, "cut"))

    def close(self) -> None:
        self.builder.note(WriterCall(self.episode, "close"))


class RolloutWriter:
    """Stores one actor's rollouts, which must come in the order in which they were built."""

    def __init__(self, open_writer: OpenWriter) -> None:
        self._open_writer = open_writer
        self._writers: dict[int, Writer] = {}

    def write(self, rollout: Rollout) -> None:
        for episode, method, step in rollout.calls:
            if method == "cut":
                self._writers[episode].cut()
            elif step is None:
                self._writers.pop(episode).close()
            elif method == "open":
                self._writers[episode] = self._open_writer(step)
            else:
                self._writers[episode].append(step)

    def close(self) -> None:
        """Ends the open episodes at their last step that arrived, as a time limit would."""
        while self._writers:
            _, writer = self._writers.popitem()
            writer.close()
