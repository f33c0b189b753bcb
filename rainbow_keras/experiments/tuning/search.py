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
from rainbow_keras.experiments.tuning import manifest, report
from rainbow_keras.experiments.tuning.ranges import checked_ranges, default_ranges
from rainbow_keras.experiments.tuning.study import (
    MAX_FRESH_SEEDS,
    MAX_TRIALS,
    Study,
    trial_folder,
    trial_recipe,
)
from rainbow_keras.experiments.tuning.trials import Trial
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
        trials: how many in all. The first has the defaults.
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
    out = Path(out)
    nb_trials = Whole(2, MAX_TRIALS)("trials", trials)
    nb_seeds = Whole(1, MAX_FRESH_SEEDS)("seeds", seeds)
    if jobs is not None:
        jobs = Whole()("jobs", jobs)
    changes = canonical(nested(changes, {}), also=RUN_KEYS + OWN_KEYS)
    base = Recipe.make(preset, changes)
    own = own_parts(changes)
    if not base.test_episodes:
        raise ValueError("Trials are judged by their tests, so test_episodes cannot be 0.")
    if ranges is None:
        ranges = default_ranges(base, changes)
    searched = checked_ranges(ranges, preset, changes)
    require_usable({trial_folder(out, 0, base.seed): trial_recipe(base, changes)}, ray, own)
    manifest.claim_folder(out, base, searched)

    most_runs_at_once = max(nb_trials, 2 * nb_seeds)
    with RunFolder(out).locked(), pools.open_pool(ray, jobs, most_runs_at_once, own) as pool:
        study = Study(out, base, changes, searched, pool, verbose)
        finished = study.run_trials(nb_trials)
        failure = finished[0].failure
        if failure is not None:
            raise RuntimeError(f"The defaults failed, so nothing can beat them: {failure}")
        winner = study.play_off(finished)
        scores = study.compare_with_defaults(winner, nb_seeds) if winner.number > 0 else {}
    return _write_results(study, finished, winner, scores)


def _write_results(
    study: Study, trials: list[Trial], winner: Trial, scores: report.FreshScores
) -> Json:
    verdict = report.judge(winner, scores)
    config_path = study.out / "best.toml"
    config = _settings_to_keep(study.base, study.changes) | verdict.settings
    report.write_config(config_path, config, f"For the preset {study.base.preset}. {verdict.text}")
    title = f"{study.base.env}, {study.base.steps:,} steps a trial\n{verdict.text}"
    plot_trials(study.out / "trials.png", trials, study.ranges, scores, title)
    result = report.as_json(verdict, scores, trials)
    write_json(study.out / "report.json", result)
    if study.verbose:
        print(f"{verdict.text}\nTo use it: --config {config_path}")
    return result


def _settings_to_keep(base: Recipe, changes: Settings) -> Settings:
    """The user's changes as plain values, without the seed and the user's own objects."""
    plain = base.flat()
    left_out = {"seed", *own_parts(changes)}
    return {key: plain.get(key, value) for key, value in changes.items() if key not in left_out}
