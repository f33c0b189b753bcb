import csv
import dataclasses
import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from runs import made_up_run

from rainbow_keras.experiments import example_path, plot, plot_replay
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.compared import compared_curves
from rainbow_keras.experiments.plotting.groups import find_runs, group_runs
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
    assert table.endswith("9.0")
    assert "last 10% of training" in table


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
    assert [round(seed.y[-1_000:].mean()) for seed in seeds] == [135, 186, 146, 189, 172]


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


def bold_lines(axes):
    return [line.get_xydata().tolist() for line in axes.lines if line.get_linewidth() == 2]


@pytest.mark.parametrize(
    ("header", "x"),
    [
        ("score", "episode"),
        ("episode,score", "episode"),
        ("step,score", "step"),
        ("episode,step,score", "step"),
    ],
)
def test_a_compared_file_is_smoothed_like_our_curve(tmp_path, drawn, header, x):
    scores = [3, 9, 0, 6, 12, 3]
    columns = {"score": scores, "episode": range(6), "step": range(10, 70, 10)}
    rows = np.column_stack([columns[name] for name in header.split(",")])
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",", header=header)
    run = made_up_run(tmp_path / "run", scores)
    plot(run, tmp_path / "a.svg", x=x, smooth=3, compare=tmp_path / "a.csv")
    ours, theirs = bold_lines(drawn[0])
    assert theirs == ours
    assert [y for _, y in theirs] == [3, 6, 4, 5, 6, 7]


@pytest.mark.parametrize(("x", "spacing"), [("episode", 2), ("step", 20)])
def test_sparse_points_are_averaged_over_as_much_of_x_as_ours(tmp_path, drawn, x, spacing):
    rows = [f"{spacing * (i + 1)},{score}" for i, score in enumerate([2, 4, 8, 16])]
    (tmp_path / "a.csv").write_text("\n".join(["x,y", *rows]))
    run = made_up_run(tmp_path / "run", [1] * 5)
    plot(run, tmp_path / "a.svg", x=x, smooth=4, compare=tmp_path / "a.csv")
    assert [y for _, y in bold_lines(drawn[0])[1]] == [2, 3, 6, 12]


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        (["dueling/episodes.csv", "theirs/monitor.csv"], ["dueling", "theirs"]),
        (["as_printed/curves/episodes.csv"], ["as_printed"]),
        (["as_printed/curves"], ["as_printed"]),
        (["per/seed-0/episodes.csv"], ["per/seed-0"]),
        (["a/run/episodes.csv", "b/run/episodes.csv", "c/fig.csv"], ["a/run", "b/run", "fig.csv"]),
        (["episodes.csv"], ["here"]),
        (["a/episodes.csv", "a/monitor.csv"], ["a/episodes.csv", "a/monitor.csv"]),
    ],
)
def test_a_compared_curve_is_named_for_its_run(tmp_path, monkeypatch, paths, labels):
    for path in paths:
        file = tmp_path / "here" / (path if path.endswith(".csv") else f"{path}/episodes.csv")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("episode,score\n0,5\n")
    monkeypatch.chdir(tmp_path / "here")
    assert list(compared_curves(paths, "episode", "score", None)) == labels


def test_the_axis_and_the_table_say_whose_score_they_show(tmp_path, drawn):
    pendulum = example_path("results/pendulum_vector/seed-0")
    for run, y, label in [
        (pendulum, "score", "score (the env's own)"),
        (pendulum, "reward", "reward (the article's, not the env's score)"),
        (made_up_run(tmp_path / "negated", [1, 2]), "reward", "reward (processed, not the env's"),
        (made_up_run(tmp_path / "same", [0, 0]), "reward", "reward (the same as the env's own"),
    ]:
        assert "final score (the env's own)" in plot(run, tmp_path / "a.svg", y=y)
        assert drawn[0].get_ylabel().startswith(label)


def test_an_episode_whose_score_is_an_empty_cell_is_left_out(tmp_path, drawn):
    log = made_up_run(tmp_path, [2, 4, 7, 6, 7]) / "episodes.csv"
    log.write_text(log.read_text().replace("-7,7", ","))
    assert plot(tmp_path, tmp_path / "a.svg", smooth=3).endswith("6.0")
    assert bold_lines(drawn[0]) == [[[0, 2], [1, 3], [3, 5]]]


def test_grouping_compares_each_run_only_a_few_times(tmp_path):
    class Counted(float):
        def __ne__(self, other):
            comparisons.append(other)
            return float(self) != other

    comparisons = []
    (run,) = find_runs(made_up_run(tmp_path, [1])).values()
    recipe = dataclasses.replace(run.recipe, settings={"gamma": Counted(0.5)})
    assert list(group_runs([run._replace(recipe=recipe)] * 300)) == ["dqn"]
    assert len(comparisons) <= 2 * 300


def test_the_band_of_many_seeds_takes_little_memory():
    tracemalloc.start()
    bootstrap_interval(np.zeros((200, 100)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6  # all the resamples at once are 320 MB


def test_the_figure_of_many_groups_shortens_its_legend_and_table(tmp_path, drawn):
    for index in range(70):
        made_up_run(tmp_path / str(index), [index], gamma=index / 100)
    assert len(plot(tmp_path, tmp_path / "a.svg").splitlines()) == 1 + 70
    labels = [text.get_text() for text in drawn[0].get_legend().get_texts()]
    assert labels[21:] == ["and 49 more", "random policy (26.0)"]
    assert "The table goes on in the .scores.csv" in (tmp_path / "a.svg").read_text()
