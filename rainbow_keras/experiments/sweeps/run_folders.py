"""Checking and creating the folders of many runs, before any of them trains."""

from collections.abc import Container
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


def first_difference(stored: Settings, asked: Settings, ignored: Container[str] = ()) -> str | None:
    """Such as "gamma=0.9, not 0.5". A setting of None differs from one that is left out."""
    for key in sorted(stored.keys() | asked.keys()):
        stored_value = stored.get(key, "its default")
        asked_value = asked.get(key, "its default")
        if key not in ignored and stored_value != asked_value:
            return f"{key}={stored_value}, not {asked_value}"
    return None


def _require_compatible(folder: RunFolder, recipe: Recipe) -> None:
    """A sweep may train its runs for more steps, but may change nothing else about them."""
    if not folder.manifest.exists():
        folder.require_free(overwrite=False)
        return
    difference = first_difference(folder.recipe().flat(), recipe.flat(), ignored={"steps"})
    if difference:
        raise FileExistsError(
            f"{folder.path} holds a run with {difference}. Choose another folder."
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
