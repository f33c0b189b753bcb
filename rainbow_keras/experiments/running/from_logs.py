"""A run that learns from a table of logs, and has an estimate in place of a test."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe
from rainbow_keras.files import PathLike
from rainbow_keras.formats import archive
from rainbow_keras.type_aliases import Json, Settings

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.datasets.dataset import Dataset
    from rainbow_keras.offline.evaluation.estimate import Estimate

ROLES = ("observation", "action", "reward", "episode", "terminated", "time")
_NEEDED_ROLES = ROLES[:3]


def take_columns(arguments: Settings) -> Settings:
    """Removes the names of the columns from `arguments`, and returns those that are given."""
    taken = {role: arguments.pop(role, None) for role in ROLES}
    return {role: name for role, name in taken.items() if name is not None}


def train(
    preset: str,
    folder: RunFolder,
    path: PathLike,
    changes: Settings,
    overwrite: bool,
    callbacks: Sequence[object],
    verbose: int,
) -> Json:
    columns = take_columns(changes)
    of_an_env = changes.keys() & {*RUN_KEYS, *OWN_KEYS} - {"seed", "steps"}
    if preset != "rainbow" or of_an_env:
        cause = min(of_an_env, default=f"The preset {preset!r}")
        raise ValueError(f"{cause} is for an env. Logs take the preset 'rainbow', and no env.")
    recipe = Recipe.make(preset, changes | {"env": "logs"})
    folder.require_free(overwrite)
    data = _read(path, columns)
    from rainbow_keras.agent import RainbowAgent

    agent = RainbowAgent.for_dataset(data, **recipe.settings, seed=recipe.seed)
    with folder.locked():
        history = agent.fit(data, changes.get("steps"), callbacks=callbacks, verbose=verbose)
        if history.interrupted:
            raise RuntimeError("Training was interrupted, so nothing is saved. Run it again.")
        with folder.undone_on_error():
            folder.require_free(overwrite)
            folder.create(dataclasses.replace(recipe, steps=agent.step))
            table = {"path": _seen_from(folder, path), "columns": columns}
            folder.update(agent=agent.get_config(), data=table)
            folder.note_machine()
            # The memory is left out, so that a folder which is passed on holds no copy of the logs.
            agent.save(archive.numbered_path(folder.checkpoints, agent.step), include_memory=False)
        estimate = agent.estimate(data)
        estimate.plot(folder.departures_plot)
        summary = {"steps": agent.step, "episodes": 0, "estimate": _as_json(estimate)}
        write_json(folder.summary, summary)
    return summary


def evaluate(
    folder: RunFolder, agent: "RainbowAgent", path: PathLike | None, columns: Settings
) -> Json:
    """The run's own table and columns serve where none are given."""
    table = folder.read().get("data", {"columns": {}})
    if not path and "path" not in table:
        raise ValueError(f"{folder.path} learned in an env. Name a table: --data log.csv")
    data = _read(path or folder.path / table["path"], table["columns"] | columns)
    return _as_json(agent.estimate(data))


def _read(path: PathLike, columns: Settings) -> "Dataset":
    from rainbow_keras.datasets.dataset import Dataset

    missing = [f"--{role}" for role in _NEEDED_ROLES if role not in columns]
    if missing:
        raise ValueError(f"Say which columns of {path} hold what. Add {' and '.join(missing)}.")
    return Dataset.from_table(path, **columns)


def _seen_from(folder: RunFolder, path: PathLike) -> str:
    """A relative path stays right when both are moved. Across Windows's drives there is none."""
    table = Path(path).resolve()
    here = folder.path.resolve()
    return Path(os.path.relpath(table, here) if table.drive == here.drive else table).as_posix()


def _as_json(estimate: "Estimate") -> Json:
    names = ("value", "logged_value", "unit", "verdict", "thin_share", "nb_episodes")
    # JSON has no infinity, which is the interval of a single episode.
    interval = [end if abs(end) < float("inf") else None for end in estimate.interval]
    numbers = {name: getattr(estimate, name) for name in names}
    return numbers | {"interval": interval, "report": str(estimate)}
