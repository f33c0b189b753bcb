"""What a tuning found: the verdict, best.toml and report.json."""

import statistics
from pathlib import Path
from typing import NamedTuple

from rainbow_keras.experiments import toml_none
from rainbow_keras.experiments.sweeps.significance import SIGNIFICANCE_LEVEL, judge_lead, p_value
from rainbow_keras.experiments.tuning.trials import Trial
from rainbow_keras.figures import in_brief
from rainbow_keras.files import atomic
from rainbow_keras.type_aliases import Json, Settings

FreshScores = dict[str, list[float]]  # of the "defaults" and the "winner", on each fresh seed


class Verdict(NamedTuple):
    settings: Settings  # the winner's, if it is ahead of the defaults, and otherwise empty
    is_better: bool  # whether its lead is more than luck
    text: str


def judge(winner: Trial, scores: FreshScores) -> Verdict:
    """Compares the winning trial with the defaults."""
    if winner.number == 0:
        text = "Every other trial was pruned or failed, so best.toml keeps the defaults."
        return Verdict({}, False, text)
    winner_mean = statistics.fmean(scores["winner"])
    defaults_mean = statistics.fmean(scores["defaults"])
    facts = (
        f"On {len(scores['winner'])} fresh seeds, trial {winner.number} averages "
        f"{in_brief(winner_mean)} and the defaults {in_brief(defaults_mean)}."
    )
    if winner_mean <= defaults_mean:
        return Verdict({}, False, f"{facts} It is no better, so best.toml keeps the defaults.")
    chance = p_value(scores["winner"], scores["defaults"])
    return Verdict(winner.settings, chance <= SIGNIFICANCE_LEVEL, f"{facts} {judge_lead(chance)}")


def as_json(verdict: Verdict, scores: FreshScores, trials: list[Trial]) -> Json:
    """What `tune` returns, and writes to report.json."""
    rows = [trial._asdict() for trial in trials]
    for row in rows:
        del row["window_scores"]
    return {
        "best": verdict.settings,
        "is_better": verdict.is_better,
        "verdict": verdict.text,
        "fresh_scores": scores,
        "trials": rows,
    }


def write_config(path: Path, settings: Settings, comment: str) -> None:
    """Writes a file for --config."""
    import tomli_w

    text = tomli_w.dumps(toml_none.encode(settings))
    with atomic(path) as partial:
        partial.write_text(f"# {comment}\n{text}", encoding="utf-8")
