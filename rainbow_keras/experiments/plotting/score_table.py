"""The table of final scores, with a row for each group of seeds."""

import csv
from pathlib import Path

import numpy as np

from rainbow_keras.experiments.plotting.groups import Run
from rainbow_keras.experiments.plotting.statistics import bootstrap_interval, interquartile_mean
from rainbow_keras.files import atomic
from rainbow_keras.formats.episode_log import PER_STEPS

Table = list[list[str]]  # its first row is the header

_HEADER = [
    "runs",
    "seeds",
    "final score (the env's own) of",
    "IQM",
    "95% interval",
    "median",
    "each seed",
]


def make(groups: dict[str, list[Run]]) -> Table:
    return [_HEADER, *(_row(label, runs) for label, runs in groups.items())]


def aligned(table: Table) -> str:
    """The table as text for a font of fixed width."""
    widths = [max(len(cell) for cell in column) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def write(table: Table, path: Path) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        for label, *cells in table:
            writer.writerow([_as_text(label), *cells])


def _as_text(label: str) -> str:
    """A spreadsheet would take some labels for formulas."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label


def _row(label: str, runs: list[Run]) -> list[str]:
    if all(run.test for run in runs):
        basis = _describe_tests(runs)
        scores = np.array([run.test["mean"] for run in runs])
    else:
        basis = "last 10% of training"
        if runs[0].curve.is_by_steps:
            basis += f", {PER_STEPS}"
        scores = np.array([mean_of_last_tenth(run.curve.score) for run in runs])
    interval = ""
    if len(runs) > 1:
        low, high = bootstrap_interval(scores)
        interval = f"{low:.1f} to {high:.1f}"
    return [
        label,
        " ".join(str(run.recipe.seed) for run in runs),
        basis,
        f"{interquartile_mean(scores):.1f}",
        interval,
        f"{np.median(scores):.1f}",
        " ".join(f"{score:.1f}" for score in scores),
    ]


def _describe_tests(runs: list[Run]) -> str:
    counts = sorted({len(run.test["scores"]) for run in runs})
    description = f"{'/'.join(map(str, counts))} test episodes"
    nb_by_steps = sum("unit" in run.test for run in runs)
    if nb_by_steps:
        description += f", {PER_STEPS}"
    if 0 < nb_by_steps < len(runs):
        description += f" for {nb_by_steps} of the seeds"
    if runs[0].is_self_play:
        description += " against random moves"
    if "protocol" in runs[0].test:
        description += f", {runs[0].test['protocol']} protocol"
    return description


def mean_of_last_tenth(scores: np.ndarray) -> float:
    scores = scores[~np.isnan(scores)]
    if not len(scores):
        return np.nan
    return scores[len(scores) * 9 // 10 :].mean()
