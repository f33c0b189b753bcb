"""The curves that `compare=` lays over a plot, and their labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rainbow_keras.experiments.plotting import groups
from rainbow_keras.experiments.plotting.curve_files import Columns, read_seeds
from rainbow_keras.experiments.plotting.curves import Groups, Points
from rainbow_keras.files import PathLike

Compared = PathLike | Sequence[PathLike] | Mapping[str, PathLike]


def compared_curves(compare: Compared, x: str, y: str, columns: Columns) -> Groups:
    """The seeds in each file or folder, by its label."""
    if columns is not None and (isinstance(columns, str) or len(columns) != 2):
        raise ValueError(f"columns must be two names, of x and of y; got {columns!r}.")
    if not isinstance(compare, Mapping):
        compare = _labelled(groups.as_paths(compare))
    return {label: _seeds_in(Path(path), x, y, columns) for label, path in compare.items()}


def _labelled(paths: list[Path]) -> dict[str, Path]:
    if len({path.name for path in paths}) == len(paths):
        return {path.name: path for path in paths}
    return {str(path): path for path in paths}


def _seeds_in(path: Path, x: str, y: str, columns: Columns) -> list[Points]:
    if any(path.rglob("run.json")):
        runs = [run for run in groups.find_runs(path).values() if run.has_episodes]
        if len(groups.group_runs(runs)) > 1:
            raise ValueError(f"The runs under {path} differ in more than their seed. Pick one.")
        seeds = [run.curve.points(x, y) for run in runs]
    else:
        files = sorted(path.glob("*.csv")) if path.is_dir() else [path]
        seeds = [seed for file in files for seed in read_seeds(file, x, y, columns)]
    if not seeds:
        raise FileNotFoundError(f"{path} holds no CSV file, and no run with a finished episode.")
    return seeds
