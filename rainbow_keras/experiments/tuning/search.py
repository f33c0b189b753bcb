"""`tune`: a search for better settings, from its arguments to the files that it leaves."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rainbow_keras.checks import Whole
from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe, nested, own_parts
from rainbow_keras.experiments.sweeps import pool as pools
from rainbow_keras.experiments.sweeps.run_folders import require_usable
from rainbow_keras.experiments.tuning import report
from rainbow_keras.experiments.tuning.defaults import default_settings, require_defaults_trained
from rainbow_keras.experiments.tuning.folder import TuningFolder
from rainbow_keras.experiments.tuning.ranges import checked_ranges, default_ranges
from rainbow_keras.experiments.tuning.study import MAX_FRESH_SEEDS, Study, trial_recipe
from rainbow_keras.experiments.tuning.trials import MAX_TRIALS, Trial
from rainbow_keras.experiments.tuning.trials_plot import plot_trials
from rainbow_keras.files import PathLike
from rainbow_keras.settings import canonical
from rainbow_keras.type_aliases import Json, Settings


def tune(
    preset: str,
    out: PathLike,
    *,
    trials: int = 20,
    ranges: Mapping[str, object] | None = None,
    seeds: int = 5,
    jobs: int | None = None,
    ray: str | None = None,
    verbose: int = 1,
    **changes: Any,
) -> Json:
    """Searches for better settings, and writes `best.toml`, `trials.png` and `report.json`.

    Called again, it goes on where it stopped, also to more `trials` or `seeds`.

    Args:
        preset: the name of one of `PRESETS`.
        out: the folder for the trials and the results.
        trials: how many in all. The first has the defaults. There are fewer if the ranges allow
            fewer combinations.
        ranges: for each setting to search, a tuple (low, high) or a list of choices. By default,
            five settings are searched around the agent's own values.
        seeds: on how many fresh seeds the winner is compared with the defaults.
        jobs: how many runs train at a time; by default, one per core.
        ray: the address of a Ray cluster to train on, or "local" for a private Ray.
        verbose: 0 prints nothing.
        **changes: settings for every trial, as for `train`.

    Returns:
        The report: `best`, `is_better`, `verdict`, `fresh_scores` and `trials`.

    Example:
        report = tune("rainbow", "runs/tuned", env="Acrobot-v1", steps=20_000)
        train("rainbow", "runs/acrobot", env="Acrobot-v1", **report["best"])
    """
    if not all(map(importlib.util.find_spec, ("optuna", "tomli_w"))):
        raise ImportError("Tuning needs Optuna. In the checkout, run: pip install '.[tune]'")
    nb_trials = Whole(2, MAX_TRIALS)("trials", trials)
    nb_seeds = Whole(1, MAX_FRESH_SEEDS)("seeds", seeds)
    if jobs is not None:
        jobs = Whole()("jobs", jobs)
    changes = canonical(nested(changes, {}), also=RUN_KEYS + OWN_KEYS)
    base = Recipe.make(preset, changes)
    own = own_parts(changes)
    if not base.test_episodes:
        raise ValueError("Trials are judged by their tests, so test_episodes cannot be 0.")
    searched = None if ranges is None else checked_ranges(ranges, preset, changes)
    folder = TuningFolder(Path(out))
    folder.require_usable(base)
    first_run = folder.run(0, base.seed)
    first_recipe = trial_recipe(base, changes)
    require_usable({first_run: first_recipe}, ray, own)

    most_runs_at_once = max(nb_trials, 2 * nb_seeds)
    with pools.open_pool(ray, jobs, most_runs_at_once, own) as pool:
        defaults = default_settings(first_run, base, pool)
        if searched is None:
            usual = folder.ranges_to_go_on_with(default_ranges(defaults, changes))
            searched = checked_ranges(usual, preset, changes)
        with RunFolder(out).locked():
            folder.claim(base, searched, first_recipe)
            study = Study(folder, base, changes, defaults, searched, pool, verbose)
            finished = study.run_trials(nb_trials)
            require_defaults_trained(finished[0].failure)
            winner = study.play_off(finished)
            scores = study.compare_with_defaults(winner, nb_seeds) if winner.number > 0 else {}
    return _write_results(study, finished, winner, scores)


def _write_results(
    study: Study, trials: list[Trial], winner: Trial, scores: report.FreshScores
) -> Json:
    verdict = report.judge(winner, scores)
    config_path = study.folder.best_config
    config = _settings_to_keep(study.base, study.changes) | verdict.settings
    report.write_config(config_path, config, f"For the preset {study.base.preset}. {verdict.text}")
    title = f"{study.base.env}, {study.base.steps:,} steps a trial\n{verdict.text}"
    plot_trials(study.folder.plot, trials, study.ranges, scores, title)
    result = report.as_json(verdict, scores, trials)
    write_json(study.folder.report, result)
    if study.verbose:
        print(f"{verdict.text}\nTo use it: --config {config_path}")
    return result


def _settings_to_keep(base: Recipe, changes: Settings) -> Settings:
    """The user's changes as plain values, without the seed and the user's own objects."""
    plain = base.flat()
    left_out = {"seed", "processor", "torso", *own_parts(changes)}
    return {key: plain.get(key, value) for key, value in changes.items() if key not in left_out}
