"""Draws `atari-rainbow-cpu` beside `atari-cpu` on Breakout, from the committed logs."""

import argparse
from pathlib import Path

import pandas as pd
from eight_games import DOPAMINE, STEPS, training_curve
from game_runs import read_results

from rainbow_keras.experiments import example_path
from rainbow_keras.figures import drawing


def draw(out: Path) -> None:
    rainbow = training_curve(example_path("results/rainbow_breakout/episodes.csv"))
    results = read_results(example_path("results/eight_games/runs.jsonl"), ["Breakout"])
    atari_cpu = pd.Series(dict(results["Breakout"]["curve"]))
    dopamine = DOPAMINE.loc["Breakout", "Rainbow"].loc[:STEPS]
    curves = [
        (atari_cpu, "C0.-", "atari-cpu, on one seed"),
        (rainbow, "C3.-", "atari-rainbow-cpu, on one seed"),
        (dopamine, "C7.--", "Dopamine's Rainbow: published, the mean of five seeds"),
    ]
    with drawing(out, 7, 4) as picture:
        axes = picture.figure.subplots()
        for curve, style, label in curves:
            axes.plot(curve.index / 1e6, curve, style, label=label)
        axes.set(xlabel="steps, in millions", ylabel="training score", xlim=(0, None))
        axes.set_title("Breakout by the standard protocol. A point covers 250,000 steps.")
        axes.legend()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/rainbow_breakout.png"))
    draw(parser.parse_args().out)
