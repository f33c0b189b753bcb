"""Choosing the settings of the next trial, with Optuna's tree-structured Parzen estimator (TPE).

TPE tries values that are common in the best trials so far, and rare in the others.
"""

import itertools
import math
import random
from typing import TYPE_CHECKING

from rainbow_keras.experiments.tuning.ranges import Range, Ranges, is_logarithmic, value_text
from rainbow_keras.experiments.tuning.trials import MAX_TRIALS, Trial
from rainbow_keras.type_aliases import Settings

if TYPE_CHECKING:
    from optuna import Study
    from optuna.distributions import BaseDistribution

_NB_RANDOM_TRIALS = 4  # few, because the defaults are a good place to start from


def suggest(
    finished: list[Trial], taken: list[Settings], ranges: Ranges, seed: int
) -> Settings | None:
    """The settings of the next trial, or None if every combination in the ranges is taken.

    Args:
        finished: the trials whose scores guide the choice.
        taken: the settings of all other trials, finished or not.
        ranges: what is searched.
        seed: decides every random draw.
    """
    suggested = _ask_tpe(finished, ranges, seed)
    taken_texts = {value_text([settings[key] for key in ranges]) for settings in taken}
    # Among few choices, TPE often repeats a trial, which on the same seed would show nothing new.
    # The first combination is its suggestion, and the next ones vary one setting after another.
    generator = random.Random(seed)
    keys = generator.sample(list(ranges), len(ranges))
    candidates = [[suggested[key], *_random_values(ranges[key], generator)] for key in keys]
    for values in itertools.product(*map(_distinct, candidates)):
        settings = suggested | dict(zip(keys, values, strict=True))
        if value_text([settings[key] for key in ranges]) not in taken_texts:
            return settings
    return None


def _random_values(values: Range, generator: random.Random) -> list:
    """Values of a range in random order: all of them, or enough for one to be untried."""
    if isinstance(values, list):
        return generator.sample(values, len(values))
    low, high = values
    if isinstance(low, float):
        return [generator.uniform(low, high)]
    return generator.sample(range(low, high + 1), min(high + 1 - low, MAX_TRIALS))


def _distinct(values: list) -> list:
    return list({value_text(value): value for value in values}.values())


def _ask_tpe(finished: list[Trial], ranges: Ranges, seed: int) -> Settings:
    distributions = {key: _distribution(values) for key, values in ranges.items()}
    study = _new_study(seed)
    for trial in finished:
        if all(_contains(ranges[key], trial.settings[key]) for key in ranges):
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
        return CategoricalDistribution([value_text(choice) for choice in values])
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
