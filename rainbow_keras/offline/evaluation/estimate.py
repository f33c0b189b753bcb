"""`Estimate`: what the logs say of a policy."""

import math
from dataclasses import dataclass

from rainbow_keras.figures import Picture
from rainbow_keras.files import PathLike
from rainbow_keras.offline.evaluation.departures import Departures

_FEWEST_EPISODES = 5
_MOST_THIN = 0.01  # of the steps


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """Print it for a report in words.

    Attributes:
        value: the reward that the agent would get, in the `unit`.
        interval: a low and a high value. It covers the noise in the logs and in the networks. It
            cannot cover what the logs never show.
        logged_value: the reward that the logs got, in the same unit.
        unit: "per step" if no episode terminates, and otherwise per episode.
        nb_episodes: the number of held-out episodes.
        departures: their states, with the logged actions and the agent's.
    """

    value: float
    interval: tuple[float, float]
    logged_value: float
    unit: str
    nb_episodes: int
    departures: Departures

    @property
    def thin_share(self) -> float:
        """The share of steps in which the logs hardly ever take the agent's action."""
        return float(self.departures.is_thin.mean())

    @property
    def verdict(self) -> str:
        """Whether the agent is "better" or "worse" than the logs, or the logs "cannot tell"."""
        low, high = self.interval
        if self._doubt():
            return "cannot tell"
        if low > self.logged_value:
            return "better"
        return "worse" if high < self.logged_value else "cannot tell"

    def plot(self, out: PathLike, axes: tuple[str | int, str | int] | None = None) -> Picture:
        """Draws the held-out states, and where the agent departs from the logged actions.

        Args:
            out: a PNG or SVG file.
            axes: two columns, by name or by number. By default, those that show the most.
        """
        return self.departures.plot(out, axes)

    def __repr__(self) -> str:
        low, high = self.interval
        value, low_text, high_text, logged = _alike(self.value, low, high, self.logged_value)
        reason = self._doubt()
        if reason is None and self.verdict == "cannot tell":
            reason = "the interval holds the logs' own value"
        lines = [
            f"The agent: {value} {self.unit}, and likely between {low_text} and {high_text}.",
            f"The logs:  {logged} {self.unit}.",
            f"Verdict:   {self.verdict}" + (f", because {reason}." if reason else "."),
            f"Judged on {self.nb_episodes:,} held-out episodes.",
            *self.departures.in_words(),
        ]
        return "\n".join(lines)

    def _doubt(self) -> str | None:
        """Why the interval is not to be trusted."""
        if self.nb_episodes < _FEWEST_EPISODES:
            return f"fewer than {_FEWEST_EPISODES} episodes are held out"
        if self.thin_share > _MOST_THIN:
            return "the agent takes actions that the logs do not show, so its value is a guess"
        return None


def _alike(*values: float) -> list[str]:
    """With the same decimals, which give the largest three digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    decimals = max(0, 2 - math.floor(math.log10(largest)))
    return [f"{value:,.{decimals}f}" for value in values]
