"""The curves that `compare=` lays over a plot, and their labels."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rainbow_keras.experiments.plotting import groups
from rainbow_keras.experiments.plotting.curve_files import Columns, read_seeds
from rainbow_keras.experiments.plotting.curves import Groups, Points
from rainbow_keras.files import PathLike

Compared = PathLike | Sequence[PathLike] | Mapping[str, PathLike]

# Files and folders of these names occur in any run, and so do not say which one it is.
_USUAL_NAME = re.compile(r"(episodes|curves?|logs?|progress|(\d+\.)?monitor)(\.csv|\.json)?")
_SEED_FOLDER = re.compile(r"seed[-_]?\d+")


def compared_curves(
    compare: Compared, x: str, y: str, columns: Columns, is_by_steps: bool = False
) -> Groups:
    """The seeds in each file or folder, by its label. Runs must be in the unit of the plot."""
    if columns is not None and (isinstance(columns, str) or len(columns) != 2):
        raise ValueError(f"columns must be two names, of x and of y; got {columns!r}.")
    if not isinstance(compare, Mapping):
        compare = _labelled(groups.as_paths(compare))
    return {
        label: _seeds_in(Path(path), x, y, columns, is_by_steps) for label, path in compare.items()
    }


def _labelled(paths: list[Path]) -> dict[str, Path]:
    """Each path under a short name, which grows by its folders until no other has the same."""
    places = {_without_usual_names(path): path for path in paths}
    if len(places) < len(set(paths)):  # as for a run's episodes.csv and its monitor.csv
        return {str(path): path for path in paths}
    # A folder such as seed-0 names no run without the folder above it.
    depths = {place: 2 if _SEED_FOLDER.fullmatch(place.name) else 1 for place in places}
    while True:
        labels = {place: "/".join(place.parts[-depth:]) for place, depth in depths.items()}
        counts = Counter(labels.values())
        shared = [place for place, label in labels.items() if counts[label] > 1]
        if not shared:
            return {label: places[place] for place, label in labels.items()}
        for place in shared:
            depths[place] += 1


def _without_usual_names(path: Path) -> Path:
    """runs/mine/curves/episodes.csv is the curve of runs/mine."""
    place = Path(os.path.abspath(path))
    while _USUAL_NAME.fullmatch(place.name):
        place = place.parent
    return place


def _seeds_in(path: Path, x: str, y: str, columns: Columns, is_by_steps: bool) -> list[Points]:
    if any(path.rglob("run.json")):
        runs = [run for run in groups.find_runs(path).values() if run.has_curve]
        if any(run.curve.is_by_steps != is_by_steps for run in runs):
            raise ValueError(
                f"{path} cannot share this plot: episodes have ended in some of the runs, while "
                "others are scored by steps. Plot them apart."
            )
        if len(groups.group_runs(runs)) > 1:
            raise ValueError(f"The runs under {path} differ in more than their seed. Pick one.")
        seeds = [run.curve.points(x, y) for run in runs]
    else:
        files = sorted(path.glob("*.csv")) if path.is_dir() else [path]
        seeds = [seed for file in files for seed in read_seeds(file, x, y, columns)]
    if not seeds:
        raise FileNotFoundError(f"{path} holds no CSV file, and no run with a finished episode.")
    return seeds
