"""Whether one run lies within the spread of other seeds of the same experiment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments.plotting.curves import Points
from rainbow_keras.experiments.plotting.statistics import moving_average
from rainbow_keras.figures import in_brief

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A run is judged by its mean over each of these, so a slow start and a late collapse both show.
_PARTS = {"the whole curve": 1.0, "its last quarter": 0.25}
_FALSE_ALARMS = 0.05  # the share of sound runs that fall outside, over all the parts
_GRID_POINTS = 400
_WINDOWS_PER_RUN = 25  # sets the length of the moving average


@dataclass(frozen=True)
class Part:
    """The means of the curves over one part of the x axis."""

    name: str
    yours: float
    ours: np.ndarray  # one for each seed

    @property
    def limits(self) -> tuple[float, float]:
        """Student's prediction interval for one more seed, widened to hold all of ours.

        The range of our seeds alone is too narrow: a sixth seed leaves five's one time in three.
        """
        count = len(self.ours)
        samples_of_t = np.random.default_rng(0).standard_t(count - 1, 400_000)
        t = np.quantile(np.abs(samples_of_t), 1 - _FALSE_ALARMS / len(_PARTS))
        margin = t * self.ours.std(ddof=1) * np.sqrt(1 + 1 / count)
        low = min(self.ours.mean() - margin, self.ours.min())
        high = max(self.ours.mean() + margin, self.ours.max())
        return float(low), float(high)

    @property
    def is_within(self) -> bool:
        low, high = self.limits
        return low <= self.yours <= high

    def __str__(self) -> str:
        low, high = self.limits
        return (
            f"Over {self.name}, your mean is {in_brief(self.yours)}. Our {len(self.ours)} seeds "
            f"have {in_brief(self.ours.min())} to {in_brief(self.ours.max())}, so a new seed may "
            f"have {in_brief(low)} to {in_brief(high)}."
        )


class Spread:
    """Sets a curve beside those of several seeds, over the stretch of x that all of them cover."""

    def __init__(self, yours: Points, ours: list[Points]) -> None:
        if len(ours) < 2:
            raise ValueError("A spread takes two seeds or more.")
        self._yours = yours
        self._ours = ours
        start = max(curve.x[0] for curve in (yours, *ours))
        end = min(curve.x[-1] for curve in (yours, *ours))
        if start >= end:
            raise ValueError("Your run is too short to share a stretch with ours. Train it longer.")
        self.parts = []
        for name, share in _PARTS.items():
            first = end - share * (end - start)
            our_means = np.array([_mean(curve, first, end) for curve in ours])
            self.parts.append(Part(name, _mean(yours, first, end), our_means))

    @property
    def is_within(self) -> bool:
        return all(part.is_within for part in self.parts)

    def draw(self, axes: "Axes") -> None:
        """Draws the curve over a band from the lowest of the seeds to the highest."""
        window = max(1, len(self._ours[0].x) // _WINDOWS_PER_RUN)
        start = max(curve.x[0] for curve in self._ours)
        end = min(curve.x[-1] for curve in self._ours)
        grid = np.linspace(start, end, _GRID_POINTS)
        ours = [np.interp(grid, curve.x, moving_average(curve.y, window)) for curve in self._ours]
        band = f"our {len(ours)} seeds, lowest to highest"
        axes.fill_between(grid, np.min(ours, axis=0), np.max(ours, axis=0), color="0.8", label=band)

        # A curve that was read off a figure has few points, so its window holds fewer too.
        density = _density(self._yours) / _density(self._ours[0])
        smoothed = moving_average(self._yours.y, max(1, round(window * density)))
        axes.plot(self._yours.x, self._yours.y, color="#0072B2", alpha=0.2, linewidth=0.7)
        axes.plot(self._yours.x, smoothed, color="#0072B2", linewidth=2, label="your run")
        axes.legend(title=f"Moving averages of {window:,} of our points", fontsize=9)


def _density(curve: Points) -> float:
    return len(curve.x) / (curve.x[-1] - curve.x[0])


def _mean(curve: Points, start: float, end: float) -> float:
    """The area under the curve between two values of x, divided by their distance."""
    inner = curve.x[(start < curve.x) & (curve.x < end)]
    x = np.concatenate([[start], inner, [end]])
    return float(np.trapezoid(np.interp(x, curve.x, curve.y), x) / (end - start))
