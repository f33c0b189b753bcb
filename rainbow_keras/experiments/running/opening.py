"""Opening a run folder to go on with it: what must hold before anything in it is touched."""

import dataclasses
import sys
import warnings
from typing import TYPE_CHECKING, Any

from rainbow_keras.envs.spaces import PETTING_ZOO
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import ADJUSTABLE, RUN_KEYS, Recipe, own_parts, take_numbers
from rainbow_keras.formats import archive, episode_log

if TYPE_CHECKING:
    from rainbow_keras.agent import RainbowAgent


def recipe_of(folder: RunFolder, trust: bool, arguments: dict[str, Any]) -> Recipe:
    recipe, own = folder.recipe(), own_parts(arguments)
    names = [recipe.env, *(each if isinstance(each, str) else each[0] for each in recipe.wrappers)]
    names[0] = names[0].removeprefix(PETTING_ZOO)
    modules = {name.rpartition(":")[0] for name in names if ":" in name}
    if not trust and (new := modules - sys.modules.keys()):
        raise PermissionError(
            f"{folder.path} asks to import {', '.join(map(repr, sorted(new)))}, which runs code. "
            "If the run is yours or you trust it, add --trust. In Python, import that yourself "
            "first, or pass trust=True."
        )
    if "NormalizeObservation" in names:  # from before `train` refused it
        message = "NormalizeObservation's statistics were not saved, so this run tests too low."
        warnings.warn(f"{message} Train anew with scale_observations instead.", stacklevel=3)
    if missing := [f"{key}=..." for key in recipe.own if key not in own]:
        raise ValueError(
            f"{folder.path} was trained with objects of your own, and a run folder holds no code. "
            f"Pass them again from Python: {', '.join(missing)}."
        )
    return recipe


def extended(folder: RunFolder, recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    """The recipe with the run's own numbers, which are taken out of `changes`."""
    if fixed := changes.keys() & set(RUN_KEYS) - set(ADJUSTABLE):
        raise ValueError(f"{min(fixed)} cannot be changed: it would be another run. Train anew.")
    new = dataclasses.replace(recipe, **take_numbers(changes))
    if "pruned" in folder.read_summary():  # to resume such a trial is to overrule `tune`
        new = dataclasses.replace(new, hurdles=[])
    reached = max(archive.numbered(folder.checkpoints), default=0)
    if new.steps < reached:
        raise ValueError(
            f"{folder.path} is already at step {reached:,}. The steps are a total, "
            f"so give more than that, not {new.steps:,}."
        )
    goes_further = new.steps > max(recipe.steps, folder.read_summary().get("steps", 0))
    if goes_further and folder.is_finished(new):
        limits = [f"its {new.episodes:,} episodes"] * bool(new.episodes)
        limits += [f"its {new.max_minutes:g} minutes"] * bool(new.max_minutes)
        raise ValueError(
            f"{folder.path} has played {' or '.join(limits)}, so more steps change nothing. "
            "Raise the limit with --set episodes=N or --set max_minutes=N; 0 removes it."
        )
    return new


def require_checkpoints(folder: RunFolder) -> None:
    """Going on erases the log beyond the last checkpoint, which is right only after a crash."""
    reached = max(archive.numbered(folder.checkpoints), default=0)
    rows = episode_log.read(folder.episodes)
    logged, finished = float(rows[-1][1]) if rows else 0, folder.read_summary().get("steps", 0)
    if finished > reached or logged > reached + 3 * folder.recipe().checkpoint_interval:
        raise FileNotFoundError(
            f"{folder.path} got to step {max(logged, finished):,.0f}, but that checkpoint "
            "is gone, so going on would erase results. Put it back, or train into a new folder."
        )


def agent_to_resume(
    folder: RunFolder, recipe: Recipe, own: dict[str, Any], changes: dict[str, Any], env: Any
) -> "RainbowAgent":
    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.experiments.running.building import agent_parts, new_agent

    latest, manifest = archive.latest(folder.checkpoints), folder.read()
    if latest is None:
        return new_agent(dataclasses.replace(recipe, settings=recipe.settings | changes), own, env)
    with archive.read(latest, skip=("memory", "learner")) as state:
        settings, nb_saved = state["settings"], len(state.get("changes", []))
    # A crash may have come between a change and the next checkpoint.
    unsaved = {k: v for each in manifest.get("changes", [])[nb_saved:] for k, v in each.items()}
    unsaved.pop("step", None)
    for written in (recipe.settings | {"seed": recipe.seed}, manifest.get("agent", {})):
        for key, value in written.items():
            if key not in changes and (settings | unsaved).get(key, value) != value:
                raise ValueError(
                    f"{folder.manifest} says {key}={value}, but the run has {settings[key]}. "
                    f"An edit there changes nothing: undo it, or use resume --set {key}={value}."
                )
    agent = RainbowAgent.load(latest, **unsaved | changes | agent_parts(own))
    if not agent.compiled:  # a checkpoint that was saved small, to be shared
        agent.compile()
    return agent
