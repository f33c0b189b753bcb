"""`atari-cpu` on eight games, beside Dopamine's agents. Run it again to go on where it stopped.

Each finished game adds a line to runs.jsonl, from which the table and the plot are made.
For a game on each of two cores, start it twice, under `taskset` and with different --games.
"""

import resource
from pathlib import Path

import numpy as np
import pandas as pd
from game_runs import Results, finish_games, train_or_resume

from rainbow_keras import experiments
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.references import PUBLISHED
from rainbow_keras.figures import drawing
from rainbow_keras.type_aliases import Json

TUNED_ON = ("Breakout", "Boxing", "Seaquest", "Qbert")  # the games that chose the settings
WINDOW = 250_000  # steps under each point of a curve, as in Dopamine's
STEPS = experiments.PRESETS["atari-cpu"].steps
DOPAMINE = pd.read_csv(
    Path(__file__).parents[1] / "examples/published/atari/dopamine.csv", index_col=["game", "agent"]
).rename(columns=int)
GAMES = list(DOPAMINE.index.unique("game"))
AGENTS = list(DOPAMINE.index.unique("agent"))
NOTE = (
    "Ours is one seed, and learns from lost lives. Dopamine's are means of five of its older "
    "TensorFlow runs, in training, and do not."
)


def training_curve(episodes: Path) -> pd.Series:
    """The mean score in each window of steps, by the window's last step."""
    log = pd.read_csv(episodes)
    window_ends = WINDOW * np.ceil(log["nb_steps"].clip(upper=STEPS) / WINDOW).astype(int)
    return log["episode_score"].groupby(window_ends).mean().round(2)


def train(game: str, run: RunFolder) -> Json:
    summary = train_or_resume("atari-cpu", f"ALE/{game}-v5", run)
    curve = training_curve(run.episodes)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in kB
    found = {"game": game, "curve": list(curve.items()), "peak_gb": peak_gb, "summary": summary}
    return found | run.read()


def table(results: Results) -> pd.DataFrame:
    """Dopamine's scores are of training games, so the column to set beside them is "training".

    A share is (our training score - random) / (Rainbow's - random).
    """
    games = list(results)
    summaries = [results[game]["summary"] for game in games]
    tests = pd.DataFrame([summary["test"]["scores"] for summary in summaries], games)
    scores = DOPAMINE[STEPS].unstack().loc[games, AGENTS]
    scores.insert(0, "training", [dict(results[game]["curve"])[STEPS] for game in games])
    scores["test"] = tests.mean(axis=1)

    references = pd.DataFrame([PUBLISHED[f"ALE/{game}-v5"] for game in games], games)
    gains = scores.sub(references["random policy"], axis=0)
    normalised = gains.div(references["human"] - references["random policy"], axis=0)
    others = {
        "share": gains["training"] / gains["Rainbow"],
        "minutes": [summary["training_seconds"] / 60 for summary in summaries],
    }

    rows = scores.assign(test_standard_error=tests.sem(axis=1), **others)
    for_medians = normalised.assign(**others)
    rows.loc["median, with scores human-normalised"] = for_medians.median()
    untuned = [game for game in games if game not in TUNED_ON]
    rows.loc["the same, of the games not tuned on"] = for_medians.loc[untuned].median()
    return rows.round(2)


def plot(results: Results, out: Path) -> None:
    with drawing(out, 12, 5.5) as picture:
        panels = dict(zip(GAMES, picture.figure.subplots(2, 4, sharex=True).flat, strict=True))
        for game, axes in panels.items():
            for agent, colour in zip(AGENTS, ("C7", "C1", "C2"), strict=True):
                theirs = DOPAMINE.loc[game, agent]
                axes.plot(theirs.index / 1e6, theirs, f"{colour}.--", label=f"Dopamine's {agent}")
            if game in results:
                steps, scores = zip(*results[game]["curve"], strict=True)
                axes.plot([step / 1e6 for step in steps], scores, "C0", label="Ours, in training")
                test = results[game]["summary"]["test"]["mean"]
                axes.plot(STEPS / 1e6, test, "C0*", markersize=11, label="Ours, in 30 test games")
            title = f"{game} (tuned on)" if game in TUNED_ON else game
            axes.set(title=title, xlim=(0, 3.1))
        picture.figure.supxlabel(f"steps, in millions\n{NOTE}", fontsize=10)
        picture.figure.supylabel("the game's score, by the standard protocol", fontsize=10)
        keys = panels[next(iter(results))].get_legend_handles_labels()
        picture.figure.legend(*keys, loc="outside upper center", ncols=5)


def main() -> None:
    results, out = finish_games(__doc__, GAMES, "runs/eight_games", train)
    table(results).to_csv(out / "scores.csv", index_label="game", lineterminator="\n")
    plot(results, out / "eight_games.png")
    print(table(results).to_string())


if __name__ == "__main__":
    main()
