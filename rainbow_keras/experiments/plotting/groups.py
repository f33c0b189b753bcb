"""Finding what to plot: runs, grouped by their settings, and the curves to compare them with."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting import curves, strength
from rainbow_keras.experiments.plotting.chart import Groups
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike
from rainbow_keras.formats import strength_log

Compared = PathLike | Sequence[PathLike] | Mapping[str, PathLike]
_NO_EFFECT_ON_LEARNING = ("seed", "checkpoint_interval", "test_episodes")


class Run(NamedTuple):
    recipe: Recipe
    curve: curves.Curve
    test: dict[str, Any]
    machines: list[dict[str, Any]]
    is_self_play: bool
    random_play: dict[str, Any]

    def points(self, x: str, y: str) -> curves.Points:
        return self.curve.axes[x], getattr(self.curve, y)


def _as_list(paths: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def other_curves(compare: Compared, x: str, y: str, columns: curves.Columns) -> Groups:
    if columns is not None and (isinstance(columns, str) or len(columns) != 2):
        raise ValueError(f"columns must be two names, of x and of y; got {columns!r}.")
    if not isinstance(compare, Mapping):
        paths = [Path(path) for path in _as_list(compare)]
        distinct = len({path.name for path in paths}) == len(paths)
        compare = {path.name if distinct else str(path): path for path in paths}
    return {label: _seeds_in(Path(path), x, y, columns) for label, path in compare.items()}


def _seeds_in(path: Path, x: str, y: str, columns: curves.Columns) -> list[curves.Points]:
    if any(path.rglob("run.json")):
        runs = [run for run in find_runs(path).values() if len(run.curve.score)]
        if len(group_runs(runs)) > 1:
            raise ValueError(f"The runs under {path} differ in more than their seed. Pick one.")
        seeds = [run.points(x, y) for run in runs]
    else:
        files = sorted(path.glob("*.csv")) if path.is_dir() else [path]
        seeds = [seed for file in files for seed in curves.read_seeds(file, x, y, columns)]
    if not seeds:
        raise FileNotFoundError(f"{path} holds no CSV file, and no run with a finished episode.")
    return seeds


def find_runs(paths: PathLike | Sequence[PathLike]) -> dict[Path, Run]:
    found: dict[Path, RunFolder] = {}
    for path in _as_list(paths):
        manifests = sorted(Path(path).rglob("run.json"))
        if not manifests:
            raise FileNotFoundError(f"There is no run folder at or under {path}.")
        found |= {manifest.resolve(): RunFolder(manifest.parent) for manifest in manifests}
    return {folder.path: load_run(folder, folder.read_summary()) for folder in found.values()}


def load_run(folder: RunFolder, summary: dict[str, Any]) -> Run:
    manifest = folder.read()
    curve = curves.read_episodes(folder.episodes, manifest.get("frames_per_step", 1))
    if is_self_play := bool(manifest.get("agent", {}).get("enable_self_play")):
        curve = strength.as_curve(strength_log.read(folder.strength_log), curve)
    test, random_play = summary.get("test", {}), summary.get("random_play", {})
    return Run(folder.recipe(), curve, test, manifest["machines"], is_self_play, random_play)


def group_runs(runs: list[Run]) -> dict[str, list[Run]]:
    """Labelled by the choices in which they differ."""
    choices = [run.recipe.flat() for run in runs]
    groups = defaultdict(list)
    for run, own in zip(runs, choices, strict=True):
        siblings = [other for other in choices if other["preset"] == own["preset"]]
        keys = [key for key in own if any(other.get(key) != own[key] for other in siblings)]
        if "env" not in keys and any(other["env"] != own["env"] for other in choices):
            keys.append("env")
        parts = [f"{key}={own[key]}" for key in keys if key not in _NO_EFFECT_ON_LEARNING]
        groups[", ".join([own["preset"], *parts])].append(run)
    return {
        label: sorted(group, key=lambda run: run.recipe.seed) for label, group in groups.items()
    }
