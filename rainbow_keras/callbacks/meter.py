"""How training has gone since the last look."""

import math
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent


class Meter:
    NAMES = ("loss", "mean_q", "epsilon", "beta", "steps_per_second")

    def __init__(self, agent: "RainbowAgent") -> None:
        self._agent = agent
        self._last = self._now()
        self._reading = dict.fromkeys(self.NAMES, math.nan)

    def read(self) -> dict[str, float]:
        """Means since the last reading; NaN until the first update.

        With many envs, episodes can end with no update between them, and then the means stand.
        """
        now = self._now()
        change = {name: now[name] - self._last[name] for name in now}
        self._reading |= {"epsilon": self._agent.epsilon, "beta": self._agent.beta}
        if change["updates"]:
            self._reading |= {name: change[name] / change["updates"] for name in ("loss", "mean_q")}
        if change["updates"] or not now["updates"]:
            self._reading["steps_per_second"] = change["steps"] / max(change["seconds"], 1e-9)
            self._last = now
        return dict(self._reading)

    def _now(self) -> dict[str, float]:
        agent = self._agent
        counts = {"steps": agent.step, "updates": agent.nb_updates, "seconds": time.perf_counter()}
        return agent.metric_totals | counts
