"""Choosing a plot's reference lines. A line is drawn only where it is on the curves' scale."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rainbow_keras.experiments import references
from rainbow_keras.experiments.plotting.chart import Lines
from rainbow_keras.experiments.plotting.groups import Run
from rainbow_keras.experiments.recipe import Recipe

if TYPE_CHECKING:
    from keras.callbacks import History

    from rainbow_keras.agent import RainbowAgent

# Random play scores the same in two recipes that agree on these.
_TASK_KEYS = (
    "env",
    "env_arguments",
    "wrappers",
    "processor",
    "own",
    "game",
    "nb_max_episode_steps",
    "action_bins",
)


def for_runs(runs: list[Run], y: str) -> Lines:
    """The env's known scores, and otherwise the random play that the runs measured."""
    if any(run.recipe.training_episode_steps for run in runs):
        return {}  # the lines are scores of whole episodes
    if runs[0].curve.is_by_steps:
        return _measured_line(runs, y)
    return _measured_line(runs, y) | _known_lines([run.recipe for run in runs], y)


def for_history(history: "History", y: str) -> Lines:
    """The env's known scores, and otherwise the mean of the warm-up."""
    agent = history.model
    env = history.params["env"]
    lines: Lines = {}
    if y == "score" or (agent.processor is None and not agent.config.clip_rewards):
        lines = references.lines(env)
    elif has_pendulum_processor(agent):
        lines = references.lines(env, pendulum_scale=agent.processor.mode == "train")
    return lines or warm_up_line(agent, history.history, y)


def has_pendulum_processor(agent: "RainbowAgent") -> bool:
    """Goes by the class's name, because importing the class would load TensorFlow."""
    return type(agent.processor).__name__ == "PendulumProcessorForDQN"


def _known_lines(recipes: list[Recipe], y: str) -> Lines:
    if any(_changes_the_scale(recipe, y) for recipe in recipes):
        return {}
    scales = {(recipe.env, is_on_pendulum_scale(recipe, y)) for recipe in recipes}
    if len(scales) > 1:
        return {}
    env, pendulum_scale = scales.pop()
    return references.lines(env, pendulum_scale)


def is_on_pendulum_scale(recipe: Recipe, y: str) -> bool:
    return y == "reward" and "pendulum" in (recipe.processor or "")


def _changes_the_scale(recipe: Recipe, y: str) -> bool:
    if recipe.env_arguments or recipe.wrappers:
        return True
    is_processed = bool(recipe.settings.get("clip_rewards")) or "processor" in recipe.own
    return y == "reward" and is_processed


def _measured_line(runs: list[Run], y: str) -> Lines:
    """The runs' own measure of random play, if they share a task and its scale."""
    in_same_unit = [run for run in runs if ("unit" in run.random_play) == run.curve.is_by_steps]
    levels = [run.random_play[y] for run in in_same_unit if run.random_play]
    first_task = _task(runs[0].recipe, y)
    if not levels or any(_task(run.recipe, y) != first_task for run in runs):
        return {}
    return {"random policy": float(np.mean(levels))}


def _task(recipe: Recipe, y: str) -> list[object]:
    is_clipped = y == "reward" and recipe.settings.get("clip_rewards", False)
    return [is_clipped, *(getattr(recipe, key) for key in _TASK_KEYS)]


def warm_up_line(agent: "RainbowAgent", logs: Mapping[str, Sequence[float]], y: str) -> Lines:
    """A history has no env to play in, but its first episodes came before any learning."""
    is_early = np.array(logs["nb_steps"]) <= agent.nb_steps_warmup
    values = np.array(logs[f"episode_{y}"])[is_early]
    return {"the warm-up": float(values.mean())} if len(values) else {}
