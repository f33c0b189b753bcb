"""Results in a file with a line for each run, so that a benchmark can go on where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path

from rainbow_keras.type_aliases import Json


def read(path: Path) -> list[Json]:
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def once(path: Path, key: Json, run: Callable[[], Json]) -> Json:
    """The result that has these entries. It is from the file, or else from `run`."""
    for result in read(path):
        if key.items() <= result.items():
            return result
    result = key | run()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(result), file=file)
    print(result, flush=True)
    return result
