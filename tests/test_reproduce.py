"""The scripts that set a reader's run beside ours, and that flip the article's switches."""

import runpy
import sys

import pandas as pd
import pytest
from toys import ROOT

RESULTS = ROOT / "examples" / "results"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(script, *arguments):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments), f"--out={tmp_path}"])
        runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_one_of_our_own_runs_is_within_and_a_worse_copy_is_outside(run, tmp_path):
    ours = RESULTS / "pendulum_vector" / "seed-1"
    assert run("reproduce", "rainbow", "--run", ours)[-1] == "Your run is within our seeds' spread."
    log = pd.read_csv(ours / "episodes.csv")[["episode", "episode_reward"]]
    (log - [0, 10]).to_csv(tmp_path / "worse.csv", index=False)
    assert "outside" in run("reproduce", "rainbow", "--run", tmp_path / "worse.csv")[-1]
    assert (tmp_path / "rainbow" / "comparison.png").stat().st_size > 1_000


def test_a_finished_run_is_reused(run, tmp_path):
    first = run("reproduce", "td-error", "--steps=150")
    (log,) = tmp_path.rglob("episodes.csv")
    written = log.stat().st_mtime_ns
    assert run("reproduce", "td-error", "--steps=100")[-4:] == first[-4:]
    assert log.stat().st_mtime_ns == written


def test_the_corridor_has_a_verdict_for_both_ways_of_sampling(run):
    lines = run("reproduce", "replay-chapter", "--steps=200")
    assert [lines[0], lines[3]] == ["the latest 32 steps", "32 at random"]
    assert "our seeds' spread" in lines[-1]


def test_a_breakout_run_is_judged_under_any_id_of_the_game(run):
    lines = run("reproduce", "breakout", "--run", ROOT / "examples" / "pretrained" / "breakout")
    assert "our seeds' spread" in lines[-1]


@pytest.mark.parametrize(
    ("article", "folder", "words"),
    [
        ("rainbow", "pendulum_vector", "holds 5 seeds"),
        ("td-error", "pendulum_vector/seed-0", "not a run on CartPole-v1"),
        ("cartpole-per", "pendulum_vector/seed-0", "one run for each curve"),
    ],
)
def test_a_run_that_does_not_fit_is_refused(run, capsys, article, folder, words):
    with pytest.raises(SystemExit):
        run("reproduce", article, "--run", RESULTS / folder)
    assert words in capsys.readouterr().err


@pytest.mark.slow
def test_each_switch_changes_the_run(run, tmp_path):
    run("pendulum_switches", "--steps=600", "--seeds=1")
    assert pd.read_csv(tmp_path / "scores.csv")["test_score"].nunique() == 10
