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
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    try:
        return {int(row["nb_steps"]): _strength_in(row) for row in rows}
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} needs whole numbers in {COLUMNS}. Mend or delete it.") from None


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
