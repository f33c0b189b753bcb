import csv

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from runs import made_up_run

from rainbow_keras.experiments import plot
from rainbow_keras.experiments.summaries import (
    bootstrap_interval,
    interquartile_mean,
    moving_average,
)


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
