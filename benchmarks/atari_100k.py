"""`atari-100k` on seven games, beside published scores. Run it again to go on where it stopped.

Each finished game adds a line to runs.jsonl, from which the table is made.
For a game on each of two cores, start it twice, under `taskset` and with different --games.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

from rainbow_keras import experiments
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.references import PUBLISHED
from rainbow_keras.type_aliases import Json

SEED = 0  # trials used 100 and up
TUNED_ON = ["Breakout", "Boxing", "Pong"]  # the games that chose the settings
OTHER_AGENTS = pd.read_csv(
    Path(__file__).parents[1] / "examples/published/atari/100k.csv", index_col="game"
)
GAMES = list(OTHER_AGENTS.index)


def train(game: str, run: RunFolder) -> Json:
    if run.manifest.exists():
        summary = experiments.resume(run.path)
    else:
        env = f"{game}Deterministic-v4"  # the benchmark has no sticky actions
        summary = experiments.train("atari-100k", run.path, env=env, seed=SEED)
    return {"game": game, "summary": summary} | run.read()


def read_summaries(file: Path) -> dict[str, Json]:
    lines = file.read_text().splitlines() if file.exists() else []
    found = {result["game"]: result["summary"] for result in map(json.loads, lines)}
    return {game: found[game] for game in GAMES if game in found}


def table(summaries: dict[str, Json]) -> pd.DataFrame:
    games = list(summaries)
    tests = pd.DataFrame([summary["test"]["scores"] for summary in summaries.values()], games)
    scores = OTHER_AGENTS.loc[games].assign(ours=tests.mean(axis=1))

    references = pd.DataFrame([PUBLISHED[f"ALE/{game}-v5"] for game in games], games)
    gains = scores.sub(references["random policy"], axis=0)
    normalised = gains.div(references["human"] - references["random policy"], axis=0)
    not_tuned_on = normalised.drop(TUNED_ON, errors="ignore")

    minutes = [summary["training_seconds"] / 60 for summary in summaries.values()]
    rows = scores.assign(standard_error=tests.sem(axis=1), minutes=minutes)
    rows.loc["human-normalised median"] = normalised.median()
    rows.loc["human-normalised mean"] = normalised.mean()
    rows.loc["median of the games not tuned on"] = not_tuned_on.median()
    rows.loc["mean of the games not tuned on"] = not_tuned_on.mean()
    return rows.round(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="*", choices=GAMES, default=GAMES)
    parser.add_argument("--out", type=Path, default=Path("runs/atari_100k"))
    options = parser.parse_args()

    file = options.out / "runs.jsonl"
    for game in options.games:
        if game not in read_summaries(file):
            line = json.dumps(train(game, RunFolder(options.out / game)))
            with file.open("a") as lines:
                lines.write(line + "\n")
    summaries = read_summaries(file)
    if not summaries:
        parser.error(f"{options.out} holds no finished game. Name one with --games.")
    scores = table(summaries)
    scores.to_csv(options.out / "scores.csv", index_label="game", lineterminator="\n")
    print(scores.to_string())


if __name__ == "__main__":
    main()
