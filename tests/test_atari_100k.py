"""The table of Atari in 100,000 steps: its arithmetic, and its figures from the committed logs."""

import atari_100k
import game_runs
import pytest
from toys import ROOT


def test_random_play_counts_as_0_and_a_human_as_1():
    scores = {"Breakout": [1.7, 1.7], "Boxing": [11.1, 13.1], "Freeway": [148, 148]}
    results = {
        game: {"summary": {"test": {"scores": tests}, "training_seconds": 60}}
        for game, tests in scores.items()
    }
    assert list(atari_100k.table(results)["ours"][-4:]) == [1, 2, 5, 5]


def test_the_published_table_follows_from_the_committed_logs():
    file = ROOT / "examples/results/atari_100k/runs.jsonl"
    results = game_runs.read_results(file, atari_100k.GAMES)
    table = atari_100k.table(results)[["ours", *atari_100k.OTHER_AGENTS]]
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    rows = page.partition("| In 100,000 steps | ")[2].partition("\n\n")[0].splitlines()[2:]
    for row, computed in zip(rows, table.to_numpy(), strict=True):
        cells = [cell.split()[0].strip("*").replace(",", "") for cell in row.split("|")[2:-1]]
        for cell, value in zip(cells, computed, strict=True):
            decimals = len(cell.partition(".")[2])
            assert float(cell) == pytest.approx(value, abs=0.51 * 10**-decimals), row
