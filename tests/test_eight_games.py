"""The arithmetic of the Atari table, on made-up scores."""

import runpy

import pytest
from toys import ROOT


def test_shares_and_human_normalised_medians_match_a_worked_example(tmp_path):
    script = runpy.run_path(str(ROOT / "benchmarks" / "eight_games.py"))
    scores = {"Pong": [9.7, 11.7], "Boxing": [94.1, 94.1], "Freeway": [0, 0]}
    results = {
        game: {
            "summary": {"test": {"scores": each, "mean": each[0]}, "training_seconds": 120},
            "curve": [[250_000, 0], [500_000, 1]],
        }
        for game, each in scores.items()
    }
    table = script["table"](results)
    assert list(table["share"]) == [1, 2, 0, 1]
    assert list(table.loc["Pong", ["ours", "standard_error", "IQN", "minutes"]]) == [
        10.7,
        1,
        12.8,
        2,
    ]
    medians = table.iloc[-1]
    assert medians["ours"] == pytest.approx(31.4 / 35.3, abs=0.005)  # Pong's
    assert medians["Rainbow"] == pytest.approx(31.9 / 29.6, abs=0.005)  # Freeway's
    script["plot"](results, tmp_path / "games.png")
    assert (tmp_path / "games.png").read_bytes().startswith(b"\x89PNG")
