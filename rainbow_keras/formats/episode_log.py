"""The CSV of episodes, which may have been through a crash, pandas or a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path

from rainbow_keras.files import atomic

COLUMNS = (
    *("episode", "nb_steps", "nb_episode_steps", "episode_reward", "episode_score", "seconds"),
    *("loss", "mean_q", "epsilon", "beta", "steps_per_second"),
)
NB_REQUIRED = 6  # the columns that always hold a number

Row = list[str]  # in the order of COLUMNS


def rescue_path(path: Path) -> Path:
    """Where the whole log goes if its own file is locked, until that can be written again."""
    return path.with_suffix(f".rescued{path.suffix}")


def read(path: Path, *, only_to_look: bool = False) -> list[Row]:
    """In order of episode. A log that `write` could not put back whole is only to look at."""
    logs = [_read(file, only_to_look) for file in (path, rescue_path(path)) if file.is_file()]
    return sorted(logs[-1], key=lambda row: float(row[0])) if logs else []


def _read(path: Path, only_to_look: bool) -> list[Row]:
    text = path.read_text("utf-8-sig", errors="replace")
    lines = [row for row in csv.reader(text.splitlines()) if any(row) and row[0][:1] != "#"]
    if len(lines) == 1 and ",".join(COLUMNS).startswith(",".join(lines[0])):
        return []  # a header, perhaps cut short
    header = lines.pop(0) if lines and not lines[0][0].isdigit() else list(COLUMNS)
    if not set(COLUMNS) <= set(header):
        raise ValueError(f"{path} needs a comma as its separator, and these columns: {COLUMNS}.")
    if lines and not text.endswith("\n") and len(lines[-1]) < len(header):
        lines.pop()  # cut short by a crash or a full disk
    places = [header.index(name) for name in COLUMNS]
    may_go = {*places} if header[0] else {0, *places}  # pandas puts its index first, with no name
    rows = [[line[i] for i in places if i < len(line)] for line in lines]
    for line, row in zip(lines, rows, strict=True):
        if not only_to_look and any(cell for i, cell in enumerate(line) if i not in may_go):
            raise ValueError(f"Going on would erase a column added to {path}. Move it to a copy.")
        try:
            [float(row[i]) for i in range(NB_REQUIRED)]
        except (IndexError, ValueError):
            shown = ",".join(row)[:80]
            raise ValueError(f"{path} has a damaged row: {shown}. Mend or delete it.") from None
    return rows


def up_to(rows: list[Row], step: float) -> list[Row]:
    """Without the last rows beyond a checkpoint's step, which will be played again."""
    count = len(rows)
    while count and float(rows[count - 1][1]) > step:
        count -= 1
    return rows[:count]


def count_episodes(rows: list[Row]) -> int:
    """By the last row's number, which holds even if rows were deleted."""
    return int(float(rows[-1][0])) + 1 if rows else 0


def write(path: Path, rows: Iterable[Row]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    rescue_path(path).unlink(missing_ok=True)
