"""tuning.json, which says what search a folder holds. Only one search's trials can be compared."""

import json
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.tuning.ranges import Ranges

FORMAT = "rainbow_keras tuning"
VERSION = 1


def claim_folder(out: Path, base: Recipe, ranges: Ranges) -> None:
    """Writes tuning.json into a new folder, and refuses a folder that holds another search."""
    path = out / "tuning.json"
    range_texts = {key: repr(values) for key, values in ranges.items()}
    asked = json.loads(json.dumps(base.flat() | {"ranges": range_texts}))
    if not path.exists():
        RunFolder(out).require_free(overwrite=False)
        write_json(path, {"format": FORMAT, "version": VERSION, "search": asked})
    manifest = json.loads(path.read_bytes())
    if manifest.get("format") != FORMAT or manifest["version"] > VERSION:
        raise ValueError(f"{path} is not from this rainbow_keras or an older one.")
    stored = manifest["search"]
    for key in sorted(asked.keys() | stored.keys()):
        if stored.get(key) != asked.get(key):
            raise FileExistsError(
                f"{out} holds a tuning with {key}={stored.get(key)}, not {asked.get(key)}. Choose "
                "another folder."
            )
