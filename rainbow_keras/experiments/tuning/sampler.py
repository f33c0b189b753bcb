"""Choosing the settings of the next trial, with Optuna's tree-structured Parzen estimator (TPE).

TPE tries values that are common in the best trials so far, and rare in the others.
"""

import math
from typing import TYPE_CHECKING

from rainbow_keras.experiments.tuning.ranges import Range, Ranges, is_logarithmic, value_text
from rainbow_keras.experiments.tuning.trials import Trial
from rainbow_keras.type_aliases import Settings

if TYPE_CHECKING:
    from optuna import Study
    from optuna.distributions import BaseDistribution

_NB_RANDOM_TRIALS = 4  # few, because the defaults are a good place to start from


def suggest(finished: list[Trial], ranges: Ranges, seed: int) -> Settings:
    """The settings that TPE would try after the `finished` trials."""
    distributions = {key: _distribution(values) for key, values in ranges.items()}
    study = _new_study(seed)
    for trial in finished:
        if all(_contains(ranges[key], trial.settings.get(key)) for key in ranges):
            _add_trial(study, trial, ranges, distributions)

    settings = {}
    for key, picked in study.ask(distributions).params.items():
        values = ranges[key]
        if isinstance(values, list):
            choices = {value_text(choice): choice for choice in values}
            settings[key] = choices[picked]
        else:
            settings[key] = _rounded(picked, *values)
    return settings


def _new_study(seed: int) -> "Study":
    import optuna

    nb_startup_trials = 1 + _NB_RANDOM_TRIALS  # the first has the defaults
    sampler = optuna.samplers.TPESampler(n_startup_trials=nb_startup_trials, seed=seed % 2**32)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)  # or it would announce each new study
    study = optuna.create_study(sampler=sampler, direction="maximize")
    optuna.logging.set_verbosity(verbosity)
    return study


def _add_trial(
    study: "Study", trial: Trial, ranges: Ranges, distributions: dict[str, "BaseDistribution"]
) -> None:
    from optuna.trial import TrialState, create_trial

    params = {}
    for key, value in trial.settings.items():
        params[key] = value_text(value) if isinstance(ranges[key], list) else value
    windows = enumerate(trial.window_scores)
    record = create_trial(
        state=TrialState.PRUNED if trial.score is None else TrialState.COMPLETE,
        value=trial.score,
        params=params,
        distributions=distributions,
        intermediate_values={index: score for index, score in windows if not math.isnan(score)},
    )
    study.add_trial(record)


def _distribution(values: Range) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if isinstance(values, list):
        # Optuna's choices cannot be lists, as `hidden_layers` is, so it chooses among their texts.
        return CategoricalDistribution(list(dict.fromkeys(map(value_text, values))))
    low, high = values
    if isinstance(low, float):
        return FloatDistribution(low, high, log=is_logarithmic(low, high))
    return IntDistribution(low, high, log=is_logarithmic(low, high))


def _contains(values: Range, value: object) -> bool:
    if isinstance(values, list):
        return value_text(value) in map(value_text, values)
    low, high = values
    return isinstance(value, int | float) and low <= value <= high


def _rounded(value: float, low: float, high: float) -> float:
    """With four significant digits, which are easier to read and to type."""
    if isinstance(value, int):
        return value
    rounded = float(f"{value:.4g}")
    return min(max(rounded, low), high)
