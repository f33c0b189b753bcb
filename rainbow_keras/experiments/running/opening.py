"""Opening a run folder to go on with it: what must hold before anything in it is touched."""

import dataclasses
import sys
import warnings
from typing import TYPE_CHECKING

from rainbow_keras.envs import PETTING_ZOO
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import ADJUSTABLE, RUN_KEYS, Recipe, own_parts, take_numbers
from rainbow_keras.formats import archive, episode_log
from rainbow_keras.type_aliases import Json, Settings

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.envs.spaces import Env

# A crash leaves the log ahead of the last checkpoint, but by fewer intervals than this.
_MOST_INTERVALS_AHEAD = 3


def recipe_of(folder: RunFolder, trust: bool, arguments: Settings) -> Recipe:
    """The run's recipe, if its modules may be imported and `arguments` has the user's objects."""
    recipe = folder.recipe()
    own = own_parts(arguments)
    wrapper_names = [each if isinstance(each, str) else each[0] for each in recipe.wrappers]
    if not trust:
        _refuse_new_modules(folder, [recipe.env.removeprefix(PETTING_ZOO), *wrapper_names])
    if "NormalizeObservation" in wrapper_names:  # earlier releases let `train` take it
        warnings.warn(
            "NormalizeObservation's statistics were not saved, so this run tests too low. "
            "Train anew with scale_observations instead.",
            stacklevel=3,
        )
    missing = [f"{key}=..." for key in recipe.own if key not in own]
    if missing:
        raise ValueError(
            f"{folder.path} was trained with objects of your own, and a run folder holds no code. "
            f"Pass them again from Python: {', '.join(missing)}."
        )
    return recipe


def _refuse_new_modules(folder: RunFolder, names: list[str]) -> None:
    """A name such as my_envs:Maze-v0 imports its module, which is safe if that has happened."""
    modules = {name.rpartition(":")[0] for name in names if ":" in name}
    new_modules = sorted(modules - sys.modules.keys())
    if new_modules:
        raise PermissionError(
            f"{folder.path} asks to import {', '.join(map(repr, new_modules))}, which runs code. "
            "If the run is yours or you trust it, add --trust. In Python, import that yourself "
            "first, or pass trust=True."
        )


def extended(folder: RunFolder, recipe: Recipe, changes: Settings) -> Recipe:
    """The recipe with the run's new numbers, such as `steps`, which are taken out of `changes`."""
    fixed = [key for key in changes if key in RUN_KEYS and key not in ADJUSTABLE]
    if fixed:
        raise ValueError(f"{min(fixed)} cannot be changed: it would be another run. Train anew.")
    new = dataclasses.replace(recipe, **take_numbers(changes))
    summary = folder.read_summary()
    if "pruned" in summary:  # a user who resumes a trial that `tune` stopped wants it to go on
        new = dataclasses.replace(new, hurdles=[])
    reached = max(folder.checkpoint_steps(), default=0)
    if new.steps < reached:
        raise ValueError(
            f"{folder.path} is already at step {reached:,}. The steps are a total, "
            f"so give more than that, not {new.steps:,}."
        )
    has_more_steps = new.steps > max(recipe.steps, summary.get("steps", 0))
    if has_more_steps and folder.is_finished(new):
        limits = []
        if new.episodes:
            limits.append(f"its {new.episodes:,} episodes")
        if new.max_minutes:
            limits.append(f"its {new.max_minutes:g} minutes")
        raise ValueError(
            f"{folder.path} has played {' or '.join(limits)}, so more steps change nothing. "
            "Raise the limit with --set episodes=N or --set max_minutes=N; 0 removes it."
        )
    return new


def require_checkpoints(folder: RunFolder) -> None:
    """Raises if checkpoints were deleted, because going on erases the log beyond the last one."""
    saved_step = max(folder.checkpoint_steps(), default=0)
    rows = folder.log_rows()
    logged_step = episode_log.number(rows[-1], "nb_steps") if rows else 0
    final_step = folder.read_summary().get("steps", 0)
    lost_in_a_crash = _MOST_INTERVALS_AHEAD * folder.recipe().checkpoint_interval
    if final_step > saved_step or logged_step > saved_step + lost_in_a_crash:
        raise FileNotFoundError(
            f"{folder.path} got to step {max(logged_step, final_step):,.0f}, but that checkpoint "
            "is gone, so going on would erase results. Put it back, or train into a new folder."
        )


def agent_to_resume(
    folder: RunFolder, recipe: Recipe, own: Settings, changes: Settings, env: "Env"
) -> "RainbowAgent":
    """The agent in the last checkpoint with `changes`, or a new one if there is no checkpoint."""
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.experiments.running.building import agent_parts, new_agent

    latest = archive.latest(folder.checkpoints)
    if latest is None:
        return new_agent(dataclasses.replace(recipe, settings=recipe.settings | changes), own, env)
    with archive.read(latest, skip=("memory", "learner")) as state:
        saved_settings = state["settings"]
        nb_saved_changes = len(state.get("changes", []))
    manifest = folder.read()
    unsaved = _unsaved_changes(manifest, nb_saved_changes)
    for written in (recipe.settings | {"seed": recipe.seed}, manifest.get("agent", {})):
        unchanged = {key: value for key, value in written.items() if key not in changes}
        _refuse_edits(folder, unchanged, saved_settings | unsaved)
    agent = RainbowAgent.load(latest, **(unsaved | changes | agent_parts(own)))
    if not agent.compiled:  # the checkpoint was saved without its optimizer, to be shared
        agent.compile()
    return agent


def _unsaved_changes(manifest: Json, nb_saved: int) -> Settings:
    """The changes that only run.json has, because a crash came before the next checkpoint."""
    unsaved: Settings = {}
    for change in manifest.get("changes", [])[nb_saved:]:
        unsaved.update(change)
    unsaved.pop("step", None)
    return unsaved


def _refuse_edits(folder: RunFolder, written: Settings, actual: Settings) -> None:
    """Raises if a setting that is `written` in run.json is not the agent's."""
    for key, value in written.items():
        if key in actual and actual[key] != value:
            raise ValueError(
                f"{folder.manifest} says {key}={value}, but the run has {actual[key]}. "
                f"An edit there changes nothing: undo it, or use resume --set {key}={value}."
            )
