"""Checking and creating the folders of many runs, before any of them trains."""

from pathlib import Path

from rainbow_keras.apex.connection import require_ray
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.type_aliases import Settings


def require_usable(recipes: dict[Path, Recipe], ray: str | None, own: Settings) -> None:
    """Refuses a mistake that would make every run fail, or that would mix two experiments."""
    if ray is not None:
        require_ray()
    for run, recipe in recipes.items():
        _require_compatible(RunFolder(run), recipe)
    if ray is None and "env" not in own:  # a cluster may have envs that this machine lacks
        _require_env(list(recipes.values()))


def create_missing(recipes: dict[Path, Recipe]) -> None:
    """Creates the run folders that do not exist yet."""
    for run, recipe in recipes.items():
        folder = RunFolder(run)
        if not folder.manifest.exists():
            with folder.locked():
                folder.require_free(overwrite=False)
                folder.create(recipe)


def unfinished(recipes: dict[Path, Recipe]) -> dict[Path, Recipe]:
    """The runs that have training or their test left to do."""
    return {run: each for run, each in recipes.items() if not RunFolder(run).is_finished(each)}


def _require_compatible(folder: RunFolder, recipe: Recipe) -> None:
    """A sweep may train its runs for more steps, but may change nothing else about them."""
    if not folder.manifest.exists():
        folder.require_free(overwrite=False)
        return
    stored = folder.recipe().flat()
    asked = recipe.flat()
    for key in sorted((stored.keys() | asked.keys()) - {"steps"}):
        if stored.get(key) != asked.get(key):
            raise FileExistsError(
                f"{folder.path} holds a run with {key}={stored.get(key, 'its default')}, not "
                f"{asked.get(key, 'its default')}. Choose another folder."
            )


def _require_env(recipes: list[Recipe]) -> None:
    """A wrong id shared by every run is a mistake in the command, and should create no folders."""
    from rainbow_keras.envs.atari import rom_name
    from rainbow_keras.envs.make import make_env, refuse_running_statistics

    first = recipes[0]
    if any(recipe.env != first.env for recipe in recipes):
        return
    if first.emulator is None:
        with make_env(first.env, wrappers=first.wrappers, **first.env_arguments) as env:
            refuse_running_statistics(env)
    else:
        rom_name(first.env)
