"""The CSV of a self-play run's tests along the way."""

import csv
from pathlib import Path

from rainbow_keras.files import atomic
from rainbow_keras.strength import CUT, OUTCOMES, SIDES, Strength

COLUMNS = ("nb_steps", *(f"{outcome}_{side}" for side in SIDES for outcome in OUTCOMES))
_CUT_COLUMNS = tuple(f"{CUT}_{side}" for side in SIDES)  # only if a step limit ended some game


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
    has_cut_games = any(CUT in test[side] for test in tests.values() for side in SIDES)
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS + _CUT_COLUMNS if has_cut_games else COLUMNS)
        for step, strength in tests.items():
            counts = [strength[side][outcome] for side in SIDES for outcome in OUTCOMES]
            if has_cut_games:
                counts += [strength[side].get(CUT, 0) for side in SIDES]
            writer.writerow([step, *counts])


def _strength_in(row: dict[str, str]) -> Strength:
    strength = {}
    for side in SIDES:
        strength[side] = {outcome: int(row[f"{outcome}_{side}"]) for outcome in OUTCOMES}
        nb_cut = int(row.get(f"{CUT}_{side}", 0))
        if nb_cut:
            strength[side][CUT] = nb_cut
    return strength


def _damaged(path: Path, cause: str) -> ValueError:
    return ValueError(
        f"{path} is damaged or cut short: {cause}. Mend or delete that line, or delete the file, "
        "which holds only the tests that are plotted."
    )
