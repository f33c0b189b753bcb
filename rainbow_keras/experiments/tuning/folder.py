"""A tuning's folder: a run folder for each trial and seed, and tuning.json.

That file says what search the folder holds, because only one search's trials can be compared.
"""

import ast
import json
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.run_folders import first_difference
from rainbow_keras.experiments.tuning.ranges import Ranges
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Json

FORMAT = "rainbow_keras tuning"
VERSION = 1


class TuningFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "tuning.json"
        self.best_config = path / "best.toml"
        self.plot = path / "trials.png"
        self.report = path / "report.json"

    def run(self, number: int, seed: int) -> Path:
        """The folder of one run of a trial."""
        return self.path / f"trial-{number:03}" / f"seed-{seed}"

    def require_usable(self, base: Recipe) -> None:
        """Refuses a folder that holds other files, a search of another task, or a damaged file."""
        runs = sorted(self.path.glob("trial-*/seed-*"))
        if self.manifest.exists():
            self._require_same(_search(base, {}), ignored=("ranges",))
        elif not runs:
            RunFolder(self.path).require_free(overwrite=False)
        for run in runs:
            try:
                _read_everything(RunFolder(run))
            except (ValueError, FileNotFoundError) as error:
                raise ValueError(
                    f"{str(error).rstrip('.')}. To train this run anew, delete the folder {run}, "
                    "and give the same command again."
                ) from None

    def ranges_to_go_on_with(self, default_ranges: Ranges) -> Ranges:
        """A search of the default settings keeps its ranges, which another version may have set."""
        if not self.manifest.exists():
            return default_ranges
        stored = self._read_search()["ranges"]
        # The default ranges lack `train_interval` where it is 1, which depends on the version.
        if (stored.keys() ^ default_ranges.keys()) - {"train_interval"}:
            return default_ranges
        return {key: ast.literal_eval(text) for key, text in stored.items()}

    def claim(self, base: Recipe, ranges: Ranges, trial_recipe: Recipe) -> None:
        """Writes tuning.json, or if there is one, refuses any other search than its own."""
        asked = _search(base, ranges)
        if self.manifest.exists():
            self._require_same(asked)
        else:
            self._require_trials_of(trial_recipe, ranges)
            write_json(self.manifest, {"format": FORMAT, "version": VERSION, "search": asked})

    def _require_trials_of(self, recipe: Recipe, ranges: Ranges) -> None:
        """If tuning.json was deleted, the trials that are left must fit the new search."""
        for manifest in sorted(self.path.glob(f"trial-*/seed-{recipe.seed}/run.json")):
            stored = RunFolder(manifest.parent).recipe().flat()
            asked = recipe.flat()
            if manifest.parent != self.run(0, recipe.seed):
                asked |= {key: stored.get(key, "a value of its range") for key in ranges}
            self._refuse(first_difference(stored, asked))

    def _require_same(self, asked: Json, ignored: tuple[str, ...] = ()) -> None:
        self._refuse(first_difference(self._read_search(), asked, ignored))

    def _refuse(self, difference: str | None) -> None:
        if difference:
            raise FileExistsError(
                f"{self.path} holds a tuning with {difference}. Choose another folder."
            )

    def _read_search(self) -> Json:
        try:
            manifest = json.loads(self.manifest.read_bytes())
            is_readable = manifest["format"] == FORMAT and manifest["version"] <= VERSION
            if is_readable:
                return manifest["search"] | {"ranges": dict(manifest["search"]["ranges"])}
        except (ValueError, KeyError, TypeError):
            raise ValueError(
                f"{self.manifest} is damaged. Delete it, and give the same command again: the "
                "trials are kept."
            ) from None
        raise ValueError(f"{self.manifest} is not from this rainbow_keras or an older one.")


def _search(base: Recipe, ranges: Ranges) -> Json:
    """As tuning.json holds it. A range is stored as text, because JSON has no tuples."""
    range_texts = {key: repr(values) for key, values in ranges.items()}
    return json.loads(json.dumps(base.flat() | {"ranges": range_texts}))


def _read_everything(folder: RunFolder) -> None:
    """Raises for a damaged file that the search needs, which must not pass for a failed trial."""
    if not folder.manifest.exists() and not folder.episodes.exists():
        return  # the search was stopped while it created this folder
    folder.recipe()
    # The summary is read first, because a job of a search that was killed may still be writing.
    summary = folder.read_summary()
    last_episode = read_episodes(folder.episodes).axes["episode"].max(initial=-1)
    if last_episode + 1 < summary.get("episodes", 0):
        raise ValueError(f"{folder.episodes} is cut short")
    checkpoint = None if summary else archive.latest(folder.checkpoints)
    if checkpoint is not None and not archive.is_whole(checkpoint):
        raise ValueError(f"{checkpoint} is damaged")
