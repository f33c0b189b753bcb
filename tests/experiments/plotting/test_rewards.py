import csv

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from runs import made_up_run

from rainbow_keras.experiments import example_path, plot, plot_replay
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.compared import compared_curves
from rainbow_keras.experiments.plotting.rewards import plot_run
from rainbow_keras.experiments.plotting.statistics import (
    bootstrap_interval,
    interquartile_mean,
    moving_average,
)
from rainbow_keras.memory import ReplayMemory


@pytest.fixture
def drawn(monkeypatch):
    """The axes of the last saved figure."""
    axes, save = [], Figure.savefig

    def spy(figure, *arguments, **options):
        axes[:] = figure.axes
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", spy)
    return axes


def test_the_interquartile_mean_ignores_outliers():
    assert interquartile_mean(np.array([-999, 1, 2, 6, 999])) == 3
    assert interquartile_mean(np.array([1, 2, 6])) == 3


def test_the_interval_covers_the_true_value_about_95_times_in_100():
    low, high = bootstrap_interval(np.random.default_rng(1).normal(size=(200, 30)))
    assert 0.9 < np.mean((low < 0) & (high > 0)) < 0.99


def test_the_moving_average():
    assert moving_average(np.array([2, 4, 9, 2]), 3).tolist() == [2, 3, 5, 5]


def test_seeds_are_grouped_summarised_and_tabled(tmp_path, drawn):
    for gamma in (0.5, 0.9):
        for seed, level in enumerate([-100, 1, 2, 6, 100]):
            made_up_run(
                tmp_path / f"{gamma}/{seed}", [level] * (20 + seed), level, gamma=gamma, seed=seed
            )
    printed = plot(tmp_path, tmp_path / "plot.png")

    labels = [text.get_text() for text in drawn[0].get_legend().get_texts()]
    assert labels == ["dqn, gamma=0.5", "dqn, gamma=0.9", "random policy (26.0)"]
    *faint, bold = drawn[0].lines[:6]
    assert [line.get_ydata()[-1] for line in faint] == [-100, 1, 2, 6, 100]
    assert (set(bold.get_ydata()), bold.get_xdata()[-1]) == ({3}, 19)
    assert len(drawn[0].collections) == 2  # an interval each
    with (tmp_path / "plot.scores.csv").open() as file:
        row = next(csv.DictReader(file))
    assert (row["IQM"], row["median"], row["each seed"]) == (
        "3.0",
        "2.0",
        "-100.0 1.0 2.0 6.0 100.0",
    )
    assert row["95% interval"] in printed
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.format == "PNG"


def test_cut_training_episodes_get_no_reference_lines(tmp_path, drawn):
    plot(made_up_run(tmp_path / "run", [1, 2], training_episode_steps=3), tmp_path / "plot.png")
    assert [text.get_text() for text in drawn[0].get_legend().get_texts()] == ["dqn"]


@pytest.mark.parametrize(("x", "last"), [("episode", 2), ("step", 30), ("frame", 120), ("time", 4)])
@pytest.mark.parametrize(("y", "value"), [("score", 9), ("reward", -9)])
def test_each_axis(tmp_path, drawn, x, last, y, value):
    table = plot(made_up_run(tmp_path / "run", [1, 2, 9]), tmp_path / "plot.svg", x=x, y=y)
    assert drawn[0].lines[0].get_xydata()[-1].tolist() == [last, value]
    assert x in drawn[0].get_xlabel()
    assert y in drawn[0].get_ylabel()
    assert "last 10% of training  9.0" in table


def test_a_label_with_dollars_stays_text(tmp_path, drawn):
    other = tmp_path / "_$1 to $^{.csv"
    other.write_text("0,5\n2,7\n")
    plot(made_up_run(tmp_path / "run", [1, 2, 9]), tmp_path / "p.svg", compare=[other], title="$a$")
    svg = (tmp_path / "p.svg").read_text()
    assert ">_$1 to $^{.csv<" in svg
    assert ">$a$<" in svg
    assert drawn[0].lines[3].get_xydata().tolist() == [[0, 5], [2, 7]]


def test_a_run_with_no_episode_is_left_out_and_a_half_written_row_ignored(tmp_path):
    made_up_run(tmp_path / "empty", [], seed=1)
    with pytest.warns(UserWarning, match="left out"), pytest.raises(ValueError, match="None of"):
        plot(tmp_path, tmp_path / "plot.png")
    (tmp_path / "other.csv").write_text("0,5\n2,7\n")
    with pytest.warns(UserWarning, match="left out"):
        plot(tmp_path, tmp_path / "plot.svg", compare=tmp_path / "other.csv")
    assert ">other.csv<" in (tmp_path / "plot.svg").read_text()
    with (made_up_run(tmp_path / "live", [4]) / "episodes.csv").open("a") as log:
        log.write("1,20,10,-9")
    assert plot(tmp_path / "live", tmp_path / "plot.png").endswith("4.0")


def test_a_folder_of_runs_or_of_csv_files_is_one_compared_curve(tmp_path, drawn):
    (tmp_path / "files").mkdir()
    for seed, score in enumerate([10, 20, 60]):
        made_up_run(tmp_path / "theirs" / str(seed), [score] * 9, seed=seed)
        (tmp_path / "files" / f"{seed}.csv").write_text(f"episode,score\n0,{score}\n8,{score}\n")
    mine = made_up_run(tmp_path / "mine", [1] * 9)
    plot(mine, tmp_path / "a.png", compare={"A": tmp_path / "theirs", "B": tmp_path / "files"})
    assert [text.get_text() for text in drawn[0].get_legend().get_texts()][:3] == ["dqn", "A", "B"]
    bold = [line for line in drawn[0].lines if line.get_linewidth() == 2]
    assert [set(line.get_ydata()) for line in bold] == [{1}, {30}, {30}]

    made_up_run(tmp_path / "theirs" / "other", [5], gamma=0.5)
    with pytest.raises(ValueError, match="differ in more than their seed"):
        plot(mine, tmp_path / "a.png", compare=tmp_path / "theirs")


def test_a_committed_table_gives_the_scores_that_the_docs_report():
    results = example_path("results/cartpole_per/memory_type=per_proportional")
    (seeds,) = compared_curves(results, "episode", "score", None).values()
    assert [round(scores[-1_000:].mean()) for _, scores in seeds] == [181, 171, 160, 161, 178]


def test_a_long_axis_counts_in_millions(tmp_path, drawn):
    plot(example_path("results/breakout_full"), tmp_path / "a.png", x="frame")
    assert drawn[0].get_xlabel() == "frame, in millions"
    assert "10" in [label.get_text() for label in drawn[0].get_xticklabels()]


def test_a_runs_own_plot_shows_raw_scores_beside_raw_reference_lines(tmp_path, drawn):
    run = made_up_run(tmp_path, [40] * 9, env="ALE/Breakout-v5", clip_rewards=True)
    plot_run(RunFolder(run))
    assert {float(y) for line in drawn[0].lines for y in line.get_ydata()} == {40, 30.5, 1.7}


def test_the_replay_plot_shows_the_memorys_counts(tmp_path, drawn):
    memory = ReplayMemory(1)
    for nb_draws in (1, 3, 3, 3, 2):
        memory.add([0.0], 0, 0, [0.0], 1)
        memory.sample(nb_draws)
    plot_replay(memory, tmp_path / "a.png")
    assert [bar.get_height() for bar in drawn[0].patches] == [0, 0.25, 0, 0.75]
    assert drawn[1].patches[0].get_height() == 1


def test_a_missing_example_is_named():
    assert example_path("catch.py").is_file()
    with pytest.raises(FileNotFoundError, match="have no 'nothing'"):
        example_path("nothing")
