"""The mean loss, mean Q-value and speed since a logger last asked for them."""

import math
import time
from typing import NamedTuple, Protocol

_AVERAGED = ("loss", "mean_q")


class MeasuredAgent(Protocol):
    """What a meter reads from an agent."""

    @property
    def step(self) -> int: ...

    @property
    def nb_updates(self) -> int: ...

    @property
    def metric_totals(self) -> dict[str, float]: ...

    @property
    def epsilon(self) -> float: ...

    @property
    def beta(self) -> float: ...


class _Snapshot(NamedTuple):
    step: int
    nb_updates: int
    seconds: float
    metric_totals: dict[str, float]


class Meter:
    """Works out means from the agent's running totals, so it needs no hook at each step."""

    NAMES = ("loss", "mean_q", "epsilon", "beta", "steps_per_second")

    def __init__(self, agent: MeasuredAgent) -> None:
        self._agent = agent
        self._last = self._snapshot()
        self._values = dict.fromkeys(self.NAMES, math.nan)

    def read(self) -> dict[str, float]:
        """A value for each of `NAMES`. The loss and the Q-value are NaN until the first update.

        With many envs, two episodes can end with no update between them. The second then gets
        the same means and the same speed as the first.
        """
        now = self._snapshot()
        last = self._last
        nb_new_updates = now.nb_updates - last.nb_updates
        self._values["epsilon"] = self._agent.epsilon
        self._values["beta"] = self._agent.beta
        if nb_new_updates:
            for name in _AVERAGED:
                added = now.metric_totals[name] - last.metric_totals[name]
                self._values[name] = added / nb_new_updates
        is_warming_up = now.nb_updates == 0
        if nb_new_updates or is_warming_up:
            seconds = max(now.seconds - last.seconds, 1e-9)
            self._values["steps_per_second"] = (now.step - last.step) / seconds
            self._last = now
        return dict(self._values)

    def _snapshot(self) -> _Snapshot:
        agent = self._agent
        return _Snapshot(agent.step, agent.nb_updates, time.perf_counter(), agent.metric_totals)
