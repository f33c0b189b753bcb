"""The trials so far, and what they suggest for the next. Their run folders are the only state."""

import math
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.experiments.tuning.ranges import Ranges

_STRETCHES = ((0.3, 0.5), (0.55, 0.75))  # of a trial's steps; it may be pruned after each
_FEWEST_RIVALS = 4
_NB_RANDOM_TRIALS = 4  # few, since the untuned settings are a good place to start from


class Trial(NamedTuple):
    number: int  # 0 has the defaults
    settings: dict[str, Any]
    score: float | None = None  # in its test, unless it was pruned or it failed
    midway: tuple[float, ...] = ()  # its training score in each stretch that it finished
    failure: str | None = None

    @classmethod
    def read(cls, number: int, run: Path, ranges: Ranges, failure: str | None = None) -> "Trial":
        folder = RunFolder(run)
        recipe, summary = folder.recipe(), folder.read_summary()
        used = folder.read().get("agent", {}) | recipe.flat()
        settings = {key: used[key] for key in ranges if key in used}
        if failure is not None:
            return cls(number, settings, failure=failure)
        log, midway = read_episodes(folder.episodes), []
        for start, end in _stretches(recipe.steps):
            scores = log.score[(start < log.axes["step"]) & (log.axes["step"] <= end)]
            midway.append(scores.mean() if len(scores) and summary["steps"] > end else math.nan)
        return cls(number, settings, summary["test"].get("mean"), tuple(midway))


def hurdles(trials: list[Trial], nb_steps: int) -> list[list[float]]:
    """The median rule: a trial goes on only while it does as well as half of those before it."""
    found = []
    for place, stretch in enumerate(_stretches(nb_steps)):
        scores = [t.midway[place] for t in trials if t.midway and not math.isnan(t.midway[place])]
        if len(scores) >= _FEWEST_RIVALS:
            found.append([*stretch, float(statistics.median(scores))])
    return found


def suggest(trials: list[Trial], ranges: Ranges, seed: int) -> dict[str, Any]:
    """Optuna's TPE tries values that are common in the best trials, and rare in the others."""
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_NB_RANDOM_TRIALS + 1, seed=seed % 2**32)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    optuna.logging.set_verbosity(verbosity)

    # Optuna's choices must be plain values, and ours may be lists, so it picks their text.
    choices = {k: {str(_plain(x)): x for x in v} for k, v in ranges.items() if isinstance(v, list)}
    space = {
        key: _distribution(list(choices[key]) if key in choices else ranges[key]) for key in ranges
    }
    for trial in trials:
        told = {k: str(_plain(v)) if k in choices else v for k, v in trial.settings.items()}
        states = optuna.trial.TrialState
        if all(_is_within(told.get(key), choices.get(key, ranges[key])) for key in ranges):
            past = optuna.trial.create_trial(
                state=states.PRUNED if trial.score is None else states.COMPLETE,
                value=trial.score,
                params=told,
                distributions=space,
                intermediate_values={i: x for i, x in enumerate(trial.midway) if not math.isnan(x)},
            )
            study.add_trial(past)
    picked = study.ask(space).params
    return {k: choices[k][v] if k in choices else _rounded(v, ranges[k]) for k, v in picked.items()}


def _distribution(values: Any) -> Any:
    from optuna import distributions

    if isinstance(values, list):
        return distributions.CategoricalDistribution(values)
    low, high = values
    kind = distributions.FloatDistribution if type(low) is float else distributions.IntDistribution
    return kind(low, high, log=0 < 10 * low <= high)


def _is_within(value: Any, values: Any) -> bool:
    if isinstance(values, tuple):
        return value is not None and values[0] <= value <= values[1]
    return value in values


def _plain(value: Any) -> Any:
    """As a run folder gives it back, whether it was written as 1 or 1.0, a tuple or a list."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return float(value) if type(value) is int else value


def _rounded(value: float, ends: Any) -> float:
    return value if type(value) is int else min(max(float(f"{value:.4g}"), ends[0]), ends[1])


def _stretches(nb_steps: int) -> list[tuple[int, int]]:
    return [(round(start * nb_steps), round(end * nb_steps)) for start, end in _STRETCHES]
