"""One run for each of some Atari games. Each adds a line to runs.jsonl, and runs once."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from rainbow_keras import experiments
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.type_aliases import Json

SEED = 0  # trials used 100 and up

Results = dict[str, Json]  # by game


def train_or_resume(preset: str, env: str, run: RunFolder) -> Json:
    """Returns the run's summary."""
    if run.manifest.exists():
        return experiments.resume(run.path)
    return experiments.train(preset, run.path, env=env, seed=SEED)


def read_results(file: Path, games: list[str]) -> Results:
    lines = file.read_text().splitlines() if file.exists() else []
    found = {result["game"]: result for result in map(json.loads, lines)}
    return {game: found[game] for game in games if game in found}


def finish_games(
    description: str | None, games: list[str], out: str, train: Callable[[str, RunFolder], Json]
) -> tuple[Results, Path]:
    """Trains the games that the command line asks for. Returns all results, and their folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--games", nargs="*", choices=games, default=games)
    parser.add_argument("--out", type=Path, default=Path(out))
    options = parser.parse_args()

    file = options.out / "runs.jsonl"
    for game in options.games:
        if game not in read_results(file, games):
            line = json.dumps(train(game, RunFolder(options.out / game)))
            with file.open("a") as lines:
                lines.write(line + "\n")
    results = read_results(file, games)
    if not results:
        parser.error(f"{options.out} holds no finished game. Name one with --games.")
    return results, options.out
