"""The CSV of a self-play run's tests along the way."""

import csv
from pathlib import Path

from rainbow_keras.files import atomic
from rainbow_keras.strength import OUTCOMES, SIDES, Strength

COLUMNS = ("nb_steps", *(f"{name}_{side}" for side in SIDES for name in OUTCOMES))


def read(path: Path) -> dict[int, Strength]:
    """By step."""
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines()) if path.exists() else ()
    try:
        return {
            int(row["nb_steps"]): {s: {o: int(row[f"{o}_{s}"]) for o in OUTCOMES} for s in SIDES}
            for row in rows
        }
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} needs whole numbers in {COLUMNS}. Mend or delete it.") from None


def write(path: Path, tests: dict[int, Strength]) -> None:
    rows = ([step, *(each[s][o] for s in SIDES for o in OUTCOMES)] for step, each in tests.items())
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
