"""Where an agent departs from the logged actions, and where the logs are thin."""

from dataclasses import dataclass

import numpy as np

from rainbow_keras.checks import OneOf, Whole
from rainbow_keras.figures import Picture, drawing
from rainbow_keras.files import PathLike

_MOST_POINTS = 4_000
_MOST_NAMED = 3  # actions in the report
_NB_COLOURS = 10


@dataclass(frozen=True, eq=False)
class Departures:
    """Each array has a row for each held-out step. An action is an index into `action_names`."""

    vectors: np.ndarray
    times: np.ndarray
    logged: np.ndarray
    chosen: np.ndarray
    is_thin: np.ndarray  # whether the logs hardly ever take the agent's action in such a state
    has_alternative: np.ndarray  # whether they take more than one action there
    entry_names: list[str]
    action_names: list[str]

    def in_words(self) -> list[str]:
        share = np.mean(self.logged != self.chosen)
        lines = [f"The agent departs from the logged action in {share:.1%} of their steps."]
        has_one = ~self.has_alternative
        if has_one.any():
            lines.append(
                f"Too thin to improve on: in {has_one.mean():.1%}, the logs show only one action"
                f"{self._place(has_one)}."
            )
        counts = np.bincount(self.chosen[self.is_thin], minlength=1)
        for action in np.argsort(-counts)[: min(_MOST_NAMED, np.count_nonzero(counts))]:
            rows = self.is_thin & (self.chosen == action)
            lines.append(
                f"Too thin to judge: in {rows.mean():.1%}, the agent takes "
                f"{self.action_names[action]!r} where the logs hardly ever do{self._place(rows)}."
            )
        return lines

    def plot(self, out: PathLike, axes: tuple[str | int, str | int] | None) -> Picture:
        departs = self.logged != self.chosen
        entries = sorted(self._telling_entries(departs)[:2])
        if axes is not None:
            entries = [self._entry(axis) for axis in axes]
        names = [self.entry_names[entry] for entry in entries] + ["step of the episode"]
        x, y, *_ = [*self.vectors[:, entries].T, self.times]
        is_shown = np.arange(len(x)) % (1 + len(x) // _MOST_POINTS) == 0

        with drawing(out, 10, 4.4) as picture:
            left, right = picture.figure.subplots(1, 2, sharex=True, sharey=True)
            right.scatter(x[is_shown], y[is_shown], 6, "0.88", linewidths=0)
            marks = {}
            counts = np.bincount(np.append(self.logged, self.chosen))
            for rank, action in enumerate(np.argsort(-counts)[: np.count_nonzero(counts)]):
                colour = f"C{rank}" if rank < _NB_COLOURS else "0.4"
                rows = is_shown & (self.logged == action)
                dots = left.scatter(x[rows], y[rows], 8, colour, linewidths=0)
                rows = is_shown & departs & (self.chosen == action)
                right.scatter(x[rows], y[rows], 8, colour, linewidths=0)
                if rank < _NB_COLOURS:
                    marks[dots] = self.action_names[action]
            rows = is_shown & self.is_thin
            if rows.any():
                rings = right.scatter(x[rows], y[rows], 30, "none", edgecolors="k", linewidths=0.5)
                marks[rings] = "logs too thin"
            left.set(title="What the logs did", xlabel=names[0], ylabel=names[1])
            right.set(title="What the agent does instead (grey: the same)", xlabel=names[0])
            picture.figure.legend(marks, marks.values(), loc="outside right upper", markerscale=2)
        return picture

    def _entry(self, axis: str | int) -> int:
        if isinstance(axis, str):
            return self.entry_names.index(OneOf(self.entry_names)("An axis", axis))
        return Whole(0, len(self.entry_names) - 1)("An axis", axis)

    def _telling_entries(self, rows: np.ndarray) -> list[int]:
        """The entries, with those first in which these rows differ most from all the rows."""
        if not rows.any():
            return list(range(len(self.entry_names)))
        quantiles = np.linspace(0.1, 0.9, 5)
        shifts = np.quantile(self.vectors[rows], quantiles, 0) - np.quantile(
            self.vectors, quantiles, 0
        )
        distances = np.abs(shifts).mean(axis=0) / np.maximum(self.vectors.std(axis=0), 1e-30)
        return np.argsort(-distances, kind="stable").tolist()

    def _place(self, rows: np.ndarray) -> str:
        """Where most of these rows lie, unless they are everywhere."""
        if rows.mean() > 0.75:
            return ""
        ranges = []
        for entry in self._telling_entries(rows)[:2]:
            low, high = np.quantile(self.vectors[rows, entry], [0.1, 0.9], method="nearest")
            span = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
            ranges.append(f"{self.entry_names[entry]} is {span}")
        return f", mostly where {' and '.join(ranges)}"
