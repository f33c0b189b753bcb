"""The CSV of a self-play run's tests along the way."""

import csv
from pathlib import Path

from rainbow_keras.files import atomic
from rainbow_keras.strength import OUTCOMES, SIDES, Strength

COLUMNS = ("nb_steps", *(f"{outcome}_{side}" for side in SIDES for outcome in OUTCOMES))


def read(path: Path) -> dict[int, Strength]:
    """Each test under its step, or none if there is no file."""
    if not path.exists():
        return {}
    text = path.read_text("utf-8-sig", errors="replace")
    rows = csv.DictReader(line.rstrip(", \t") for line in text.splitlines())
    if not set(COLUMNS) <= set(rows.fieldnames or ()):
        raise _damaged(path, f"its header must be {','.join(COLUMNS)}")
    tests = {}
    for row in rows:
        try:
            tests[int(row["nb_steps"])] = _strength_in(row)
        except (TypeError, ValueError):
            raise _damaged(path, f"line {rows.line_num} lacks a whole number") from None
    # A file that is cut within its last number still parses, but that test then lacks games.
    games = [count_games(strength) for strength in tests.values()]
    if games and not text.endswith("\n") and games[-1] < games[0]:
        raise _damaged(path, f"line {rows.line_num} has too few games")
    return tests


def count_games(strength: Strength) -> int:
    return sum(sum(strength[side].values()) for side in SIDES)


def write(path: Path, tests: dict[int, Strength]) -> None:
    """Replaces the log with a header and a row for each test."""
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for step, strength in tests.items():
            counts = [strength[side][outcome] for side in SIDES for outcome in OUTCOMES]
            writer.writerow([step, *counts])


def _strength_in(row: dict[str, str]) -> Strength:
    strength = {}
    for side in SIDES:
        strength[side] = {outcome: int(row[f"{outcome}_{side}"]) for outcome in OUTCOMES}
    return strength


def _damaged(path: Path, cause: str) -> ValueError:
    return ValueError(
        f"{path} is damaged or cut short: {cause}. Mend or delete that line, or delete the file, "
        "which holds only the tests that are plotted."
    )
