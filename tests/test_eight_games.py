"""The Atari table: its arithmetic on made-up scores, and its figures from the committed logs."""

import eight_games
import game_runs
import pandas as pd
import pytest
from toys import ROOT

COMMITTED = ROOT / "examples" / "results" / "eight_games"


def made_up(training, tests):
    return {
        "summary": {"test": {"scores": tests, "mean": tests[0]}, "training_seconds": 120},
        "curve": [[1_750_000, -99], [2_000_000, training]],
    }


def test_training_games_are_set_beside_dopamines_training_games(tmp_path):
    results = {
        "Pong": made_up(10.7, [19, 21]),
        "Boxing": made_up(94.1, [99, 99]),
        "Freeway": made_up(0, [1, 1]),
    }
    table = eight_games.table(results)
    assert list(table["share"]) == [1, 2, 0, 1, 0.5]
    columns = ["training", "test", "test_standard_error", "IQN", "minutes"]
    assert list(table.loc["Pong", columns]) == [10.7, 20, 1, 12.8, 2]
    medians = table.iloc[-2]
    assert medians["training"] == pytest.approx(31.4 / 35.3, abs=0.005)  # Pong's
    assert medians["test"] == pytest.approx(40.7 / 35.3, abs=0.005)
    assert medians["Rainbow"] == pytest.approx(31.9 / 29.6, abs=0.005)  # Freeway's
    eight_games.plot(results, tmp_path / "games.png")
    assert (tmp_path / "games.png").read_bytes().startswith(b"\x89PNG")


def test_the_published_table_and_the_readmes_figures_follow_from_the_committed_logs():
    table = eight_games.table(game_runs.read_results(COMMITTED / "runs.jsonl", eight_games.GAMES))
    stored = pd.read_csv(COMMITTED / "scores.csv", index_col="game")
    pd.testing.assert_frame_equal(table, stored, check_names=False)

    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    rows = page.partition("| Game | ")[2].partition("\n\n")[0].splitlines()[2:]
    columns = ["training", "DQN", "Rainbow", "IQN", "share", "test"]
    for row, computed in zip(rows, table[columns].to_numpy(), strict=True):
        cells = [cell.strip(" *").replace(",", "").split()[0] for cell in row.split("|")[2:8]]
        for cell, value in zip(cells, computed, strict=True):
            decimals = len(cell.partition(".")[2])
            assert float(cell) == pytest.approx(value, abs=0.51 * 10**-decimals), row

    readme = (ROOT / "README.md").read_text("utf-8")
    (headline,) = [line for line in readme.splitlines() if line.startswith("| Eight Atari")]
    medians = table.iloc[-2]
    assert f"| {medians['training']:.2f}," in headline
    assert f"{medians['Rainbow']:.2f}" in headline
