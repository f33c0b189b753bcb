"""A sweep's last word: which variant is best, and whether its lead is more than luck."""

import json
import statistics
from collections import defaultdict
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.groups import Run, load_run
from rainbow_keras.experiments.plotting.score_table import mean_of_last_tenth
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.significance import judge_lead, p_values_against_best
from rainbow_keras.figures import in_brief
from rainbow_keras.formats.episode_log import PER_STEPS

# Scores can be compared only between runs that agree in these.
_TASK_KEYS = ("env", "env_arguments", "nb_max_episode_steps", "sticky_actions")


def compare_variants(finished: list[Path]) -> str:
    """Compares the best variant of each task with each of the others, on a line of its own."""
    tasks: dict[tuple[str, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for path in finished:
        folder = RunFolder(path)
        run = load_run(folder, folder.read_summary())
        variant = path.parent.name
        tasks[_task(run.recipe), _unit(run)][variant].append(run)
    lines = []
    for (_, unit), variants in tasks.items():
        if len(variants) > 1:
            lines += _compare(variants, unit)
    return "\n".join(lines) or "There is no verdict: no two variants have finished the same task."


def _task(recipe: Recipe) -> str:
    choices = recipe.flat()
    return json.dumps([choices.get(key) for key in _TASK_KEYS], sort_keys=True)


def _unit(run: Run) -> str:
    """The words to put after its final score. A score per episode needs none."""
    is_by_steps = "unit" in run.test if run.test else run.curve.is_by_steps
    return f" {PER_STEPS}" if is_by_steps else ""


def _final_score(run: Run) -> float:
    """As in the table of scores: the test's mean, or without a test, the end of training."""
    if run.test:
        return run.test["mean"]
    return float(mean_of_last_tenth(run.curve.score))


def _compare(variants: dict[str, list[Run]], unit: str) -> list[str]:
    scores = {name: [_final_score(run) for run in runs] for name, runs in variants.items()}
    means = {name: statistics.fmean(its_scores) for name, its_scores in scores.items()}
    chances = dict(zip(scores, p_values_against_best(list(scores.values())), strict=True))
    best, *others = sorted(means, key=lambda name: means[name], reverse=True)
    lines = []
    for other in others:
        lead = f"{best} averages {in_brief(means[best])}{unit}"
        facts = f"{lead} and {other} {in_brief(means[other])}."
        is_tie = means[best] == means[other]
        conclusion = "It is no better." if is_tie else judge_lead(chances[other])
        lines.append(f"{facts} {conclusion}")
    return lines
