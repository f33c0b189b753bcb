"""`atari-100k` on seven games, beside published scores. Run it again to go on where it stopped.

Each finished game adds a line to runs.jsonl, from which the table is made.
For a game on each of two cores, start it twice, under `taskset` and with different --games.
"""

from pathlib import Path

import pandas as pd
from game_runs import Results, finish_games, train_or_resume

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.references import PUBLISHED
from rainbow_keras.type_aliases import Json

TUNED_ON = ["Breakout", "Boxing", "Pong"]  # the games that chose the settings
OTHER_AGENTS = pd.read_csv(
    Path(__file__).parents[1] / "examples/published/atari/100k.csv", index_col="game"
)
GAMES = list(OTHER_AGENTS.index)


def train(game: str, run: RunFolder) -> Json:
    env = f"{game}Deterministic-v4"  # the benchmark has no sticky actions
    summary = train_or_resume("atari-100k", env, run)
    return {"game": game, "summary": summary} | run.read()


def table(results: Results) -> pd.DataFrame:
    games = list(results)
    summaries = [results[game]["summary"] for game in games]
    tests = pd.DataFrame([summary["test"]["scores"] for summary in summaries], games)
    scores = OTHER_AGENTS.loc[games].assign(ours=tests.mean(axis=1))

    references = pd.DataFrame([PUBLISHED[f"ALE/{game}-v5"] for game in games], games)
    gains = scores.sub(references["random policy"], axis=0)
    normalised = gains.div(references["human"] - references["random policy"], axis=0)
    not_tuned_on = normalised.drop(TUNED_ON, errors="ignore")

    minutes = [summary["training_seconds"] / 60 for summary in summaries]
    rows = scores.assign(standard_error=tests.sem(axis=1), minutes=minutes)
    rows.loc["human-normalised median"] = normalised.median()
    rows.loc["human-normalised mean"] = normalised.mean()
    rows.loc["median of the games not tuned on"] = not_tuned_on.median()
    rows.loc["mean of the games not tuned on"] = not_tuned_on.mean()
    return rows.round(2)


def main() -> None:
    results, out = finish_games(__doc__, GAMES, "runs/atari_100k", train)
    scores = table(results)
    scores.to_csv(out / "scores.csv", index_label="game", lineterminator="\n")
    print(scores.to_string())


if __name__ == "__main__":
    main()
