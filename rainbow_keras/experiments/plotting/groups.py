"""Finding the runs to plot, and grouping those that differ only in their seed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting import curves, strength
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike
from rainbow_keras.formats import strength_log
from rainbow_keras.type_aliases import Json, Settings

_NOT_IN_LABELS = ("seed", "checkpoint_interval", "test_episodes")


class Run(NamedTuple):
    """What a plot needs of a run folder. `test` and `random_play` are empty until it finishes."""

    recipe: Recipe
    curve: curves.Curve
    test: Json
    machines: list[Json]
    is_self_play: bool
    random_play: Json

    @property
    def has_curve(self) -> bool:
        return bool(np.isfinite(self.curve.score).any() and np.isfinite(self.curve.reward).any())


def as_paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    if isinstance(paths, str | os.PathLike):
        return [Path(paths)]
    return [Path(path) for path in paths]


def find_runs(paths: PathLike | Sequence[PathLike]) -> dict[Path, Run]:
    """Every run at or under these paths, once, by its folder."""
    folders: dict[Path, RunFolder] = {}
    for path in as_paths(paths):
        manifests = sorted(path.rglob("run.json"))
        if not manifests:
            raise FileNotFoundError(f"There is no run folder at or under {path}.")
        for manifest in manifests:
            folders[manifest.resolve()] = RunFolder(manifest.parent)
    return {folder.path: load_run(folder, folder.read_summary()) for folder in folders.values()}


def load_run(folder: RunFolder, summary: Json) -> Run:
    manifest = folder.read()
    curve = curves.read_curve(folder.episodes, manifest.get("frames_per_step", 1))
    is_self_play = bool(manifest.get("agent", {}).get("enable_self_play"))
    if is_self_play:
        curve = strength.as_curve(strength_log.read(folder.strength_log), curve)
    return Run(
        recipe=folder.recipe(),
        curve=curve,
        test=summary.get("test", {}),
        machines=manifest["machines"],
        is_self_play=is_self_play,
        random_play=summary.get("random_play", {}),
    )


def group_runs(runs: list[Run]) -> dict[str, list[Run]]:
    """Each group in order of seed, under its preset and the choices that set it apart."""
    choices = [run.recipe.flat() for run in runs]
    by_preset = defaultdict(list)
    for own in choices:
        by_preset[own["preset"]].append(own)
    varied = {preset: _varied_keys(siblings) for preset, siblings in by_preset.items()}
    has_several_envs = len({run.recipe.env for run in runs}) > 1

    groups = defaultdict(list)
    for run, own in zip(runs, choices, strict=True):
        keys = [key for key in own if key in varied[own["preset"]] and key not in _NOT_IN_LABELS]
        if has_several_envs and "env" not in keys:
            keys.append("env")
        label = ", ".join([own["preset"], *(f"{key}={own[key]}" for key in keys)])
        groups[label].append(run)
    for group in groups.values():
        group.sort(key=lambda run: run.recipe.seed)
    return dict(groups)


def _varied_keys(choices: list[Settings]) -> set[str]:
    """The keys whose value is not the same in all. It is enough to compare each with the first."""
    first = choices[0]
    varied: set[str] = set()
    for other in choices:
        varied.update(key for key in first | other if first.get(key) != other.get(key))
    return varied
