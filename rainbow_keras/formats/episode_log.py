"""The CSV of episodes, which may have been through a crash, pandas or a spreadsheet.

A task that never ends gets a CSV of intervals of steps beside it. That has its own header, but each
column stands in the place of its counterpart, so the functions here serve both.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from rainbow_keras.files import atomic, rescue_path

_REQUIRED = (
    "episode",
    "nb_steps",
    "nb_episode_steps",
    "episode_reward",
    "episode_score",
    "seconds",
)
COLUMNS = (*_REQUIRED, "loss", "mean_q", "epsilon", "beta", "steps_per_second")
NB_REQUIRED = len(_REQUIRED)  # the first columns, which always hold a number

SCORED_STEPS = 1_000  # A task that never ends is scored per this many steps.
PER_STEPS = f"per {SCORED_STEPS:,} steps"
# The names hold the unit, so a later format with another unit cannot be mistaken for this one.
INTERVAL_COLUMNS = (
    "interval",
    "nb_steps",
    "nb_interval_steps",
    "reward_per_1000_steps",
    "score_per_1000_steps",
    *COLUMNS[COLUMNS.index("seconds") :],
)

# Self-play has no reward or score, and logs "nan". pandas writes that back as an empty cell.
_MAY_BE_NAN = ("episode_reward", "episode_score")
# pandas writes its index under no name, and calls that "Unnamed: 0" when it reads it again.
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")

Row = list[str]  # in the order of COLUMNS
Columns = tuple[str, ...]  # COLUMNS or INTERVAL_COLUMNS


def intervals_path(path: Path) -> Path:
    """The log of intervals beside a log of episodes: log.intervals.csv for log.csv."""
    return path.with_suffix(f".intervals{path.suffix}")


def number(row: Row, column: str) -> float:
    """The value in one of a row's required columns."""
    return float(row[COLUMNS.index(column)])


def read(path: Path, columns: Columns = COLUMNS, *, only_to_look: bool = False) -> list[Row]:
    """The rows in order of episode, or none if there is no file.

    `write` would erase a column that a user has added, so a log with one is refused, unless it is
    read `only_to_look`.
    """
    rows: list[Row] = []
    for file in (path, rescue_path(path)):  # the second is the newer, but both must be sound
        if file.is_file():
            rows = _read(file, columns, only_to_look)
    return sorted(rows, key=lambda row: number(row, "episode"))


def read_intervals(path: Path, *, only_to_look: bool = False) -> list[Row]:
    """The rows of the log of intervals that lies beside the log of episodes at `path`."""
    return read(intervals_path(path), INTERVAL_COLUMNS, only_to_look=only_to_look)


def up_to(rows: list[Row], step: float) -> list[Row]:
    """Without the last rows beyond a checkpoint's step, which will be played again."""
    count = len(rows)
    while count and number(rows[count - 1], "nb_steps") > step:
        count -= 1
    return rows[:count]


def count_episodes(rows: list[Row]) -> int:
    """Goes by the last row's number, which is right even if earlier rows were deleted."""
    return int(number(rows[-1], "episode")) + 1 if rows else 0


def write(path: Path, rows: Iterable[Row], columns: Columns = COLUMNS) -> None:
    """Replaces the log with a header and these rows."""
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])
    rescue_path(path).unlink(missing_ok=True)


def _read(path: Path, columns: Columns, only_to_look: bool) -> list[Row]:
    header, lines = _header_and_lines(path, columns)
    if not only_to_look:
        _refuse_added_columns(path, columns, header, lines)
    places = [header.index(name) for name in columns]
    rows = []
    for line in lines:
        row = [line[place] for place in places if place < len(line)]
        _restore_nans(row)
        _require_numbers(path, row)
        rows.append(row)
    return rows


def _header_and_lines(path: Path, columns: Columns) -> tuple[list[str], list[list[str]]]:
    """The names of the file's columns, and the cells of each whole line below them."""
    text = path.read_text("utf-8-sig", errors="replace")
    lines = [line for line in csv.reader(text.splitlines()) if "".join(line).strip()]
    lines = [line for line in lines if not line[0].startswith("#")]
    header = list(columns)
    if len(lines) == 1 and ",".join(columns).startswith(",".join(lines[0])):
        return header, []  # there is only a header, perhaps cut short
    if lines and not lines[0][0].isdigit():
        header = lines.pop(0)
    if not set(columns) <= set(header):
        raise ValueError(f"{path} needs a comma as its separator, and these columns: {columns}.")
    if lines and not text.endswith("\n") and len(lines[-1]) < len(header):
        lines.pop()  # cut short by a crash or a full disk
    return header, lines


def _refuse_added_columns(
    path: Path, columns: Columns, header: list[str], lines: list[list[str]]
) -> None:
    known = {header.index(name) for name in columns}
    for place, name in enumerate(header):
        if (place == 0 and not name) or _PANDAS_INDEX.fullmatch(name):
            known.add(place)  # it only counts the rows, so nothing is lost with it
    for line in lines:
        if any(cell for place, cell in enumerate(line) if place not in known):
            raise ValueError(f"Going on would erase a column added to {path}. Move it to a copy.")


def _restore_nans(row: Row) -> None:
    for place, cell in enumerate(row):
        if COLUMNS[place] in _MAY_BE_NAN and cell in ("", "NA"):
            row[place] = "nan"


def _require_numbers(path: Path, row: Row) -> None:
    try:
        for place in range(NB_REQUIRED):
            float(row[place])
    except (IndexError, ValueError):
        shown = ",".join(row)[:80]
        raise ValueError(f"{path} has a damaged row: {shown}. Mend or delete it.") from None
