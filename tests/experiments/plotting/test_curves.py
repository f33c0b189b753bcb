import json

import numpy as np
import pandas as pd
import pytest

from rainbow_keras.experiments.config_file import read_config
from rainbow_keras.experiments.plotting.curve_files import read_seeds

CLEAN = "episode,reward\n0,-1200.5\n10,-300.25\n2000,7\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
POINTS = [[0, 10, 2000], [-1200.5, -300.25, 7]]


def points(tmp_path, content, x="episode", y="score", columns=None):
    path = tmp_path / "curve"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (seed,) = read_seeds(path, x, y, columns)
    return [seed.x.tolist(), seed.y.tolist()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", ").replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("episode,reward", "Episodes,Scores"),
        CLEAN.replace("episode,reward", "x,y"),
        ("学習の結果\n" + CLEAN).encode("shift_jis"),
        CLEAN.partition("\n")[2],
        "Figure 3, digitised\n\n" + CLEAN,
        "Figure 3\n" + CLEAN.partition("\n")[2],
        "sep=;\n" + EUROPEAN,
        "# episode,reward\n" + CLEAN.partition("\n")[2],
        CLEAN + "Source: the article\n",
        "reward,episode\n7,2000\n-1200.5,0\n-300.25,10\n",
        ",episode,reward\n0,0,-1200.5\n1,10,-300.25\n2,2000,7\n",
        '"0","-1200,5"\n"10","-300,25"\n"2000","7"\n',
        "0 -1.2005e3\n10 -300.25\n2E3 +7\n",
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_curve(tmp_path, content):
    assert points(tmp_path, content) == POINTS


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("エピソード;報酬", "shift_jis"),
        ("에피소드;보상", "cp949"),
        ("Episode;Récompense", "cp1252"),
    ],
)
def test_two_columns_under_a_header_in_another_encoding_are_x_and_y(tmp_path, header, encoding):
    with pytest.warns(UserWarning, match="not UTF-8.*x, y"):
        assert (
            points(tmp_path, EUROPEAN.replace("episode;reward", header).encode(encoding)) == POINTS
        )


def test_a_seed_column_splits_the_rows(tmp_path):
    (tmp_path / "a.csv").write_text("seed,episode,step,score\n0,0,5,1\n0,1,9,2\n1,0,4,3\n1,1,8,4\n")
    for columns in (None, ("Step", "Score")):
        seeds = read_seeds(tmp_path / "a.csv", "step", "score", columns)
        assert np.array([(seed.x, seed.y) for seed in seeds]).tolist() == [
            [[5, 9], [1, 2]],
            [[4, 8], [3, 4]],
        ]


@pytest.mark.parametrize("content", ["1.5\n-2\n", "reward\n1,5\n-2\n"])
def test_one_column_is_a_value_per_episode(tmp_path, content):
    assert points(tmp_path, content) == [[0, 1], [1.5, -2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("episode,reward\n", "no rows of numbers"),
        ("1;1,234\n2;5\n", "'1,234' on line 1 is not clearly"),
        ("1;1.234\n2;5\n", "'1.234' on line 1"),
        ('0,"-1,200.5"\n10,7\n', "'-1,200.5' on line 1.*no thousands separators"),
        ("0;-300,25\n2.000;7\n", "'2.000' on line 2"),
        (CLEAN.replace(".", ","), "more cells than the header.*semicolons"),
        ("0,5,1,5\n1,5,2,5\n", "not clear which of its columns"),
        ("0;1,5\n1;2.5\n", "'2.5' on line 2"),
        (CLEAN.replace("-300.25", "oops"), "'oops' on line 3"),
        (CLEAN.replace("-1200.5", "(1200.5)"), r"'\(1200.5\)' on line 2"),
        ("0,1.5-\n1,2.5-\n", "'1.5-' on line 1"),
        ("0,1\n5,1\n9,2\n", "pandas's header"),
        ("episode,reward\n0,\n1,\n", "not clear which of its columns"),
        ("step,reward\n0,1\n", "are the episode and the score.*--x"),
        ('{"loss": [1]}', "no episode_reward"),
        ('{"episode_reward": [1, ', "line 1 column"),
        (CLEAN.encode("utf-16"), 'Save it as .*"CSV UTF-8"'),
        (b"PK\x03\x04\x00\x00\xff\x81\x00", "not UTF-8 text"),
    ],
)
def test_what_cannot_be_read_for_sure_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        points(tmp_path, content)


def test_points_with_no_value_are_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="left out 2 points"):
        assert points(tmp_path, CLEAN + "3000,\n4000,NaN\n") == POINTS
    with pytest.warns(UserWarning, match="left out 1 points"):
        assert points(tmp_path, "5\nnan\n7\n") == [[0, 2], [5, 7]]


def test_a_keras_rl_file_logger_json(tmp_path):
    log = {"loss": [np.nan, 1], "episode_reward": [5, 7], "nb_steps": [9, 20], "duration": [1, 2]}
    for x, values in {"episode": [0, 1], "step": [9, 20], "time": [1, 3]}.items():
        assert points(tmp_path, json.dumps(log), x) == [values, [5, 7]]


def test_a_stable_baselines3_monitor_csv(tmp_path):
    log = '#{"t_start": 1.7e9, "env_id": "Maze"}\nr,l,t,ok\n5.0,9,1.5,True\n7.0,11,3.25,False\n'
    for x, values in {"episode": [0, 1], "step": [9, 20], "time": [1.5, 3.25]}.items():
        assert points(tmp_path, log, x) == [values, [5, 7]]


def test_oversized_files_are_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(ValueError, match="limit of 100 MB"):
        read_seeds(tmp_path / "huge", "episode", "score")
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read_config(tmp_path / "huge")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_reads_as_written(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes('name = "10€"\r\n'.encode(encoding))
    assert read_config(tmp_path / "c.toml") == {"name": "10€"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "shift_jis"])
def test_a_config_in_another_encoding_is_told_how_to_be_saved(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("# 割引率の設定\ngamma = 0.5\n".encode(encoding))
    with pytest.raises(ValueError, match='Save it as "UTF-8"'):
        read_config(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("content", "x"),
    [
        ("step,mean,reward_std\n5,1,7\n9,2,7\n", "step"),
        ("episode,loss\n5,1\n9,2\n", "episode"),
        ("million steps,reward\n5,1\n9,2\n", "step"),
        ("hours,reward\n5,1\n9,2\n", "episode"),
        ("time (ms),reward\n5,1\n9,2\n", "time"),
        ("step,reward,rewards\n5,1,7\n9,2,7\n", "step"),
        ("エピソード,報酬\n5,1\n9,2\n", "episode"),
        ('"Step","run - r","at"\n"5","1","1 May"\n"9","2","2 May"\n', "step"),
    ],
)
def test_an_unknown_header_is_listed_and_read_once_its_columns_are_named(tmp_path, content, x):
    names = content.partition("\n")[0].replace('"', "").split(",")
    with pytest.raises(ValueError, match="--columns X Y") as error:
        points(tmp_path, content, x)
    assert str([name.lower() for name in names]) in str(error.value)
    assert points(tmp_path, content, x, columns=names[:2]) == [[5, 9], [1, 2]]


@pytest.mark.parametrize(
    ("content", "x"),
    [
        ("episode,steps,reward\n0,200,1\n1,150,2\n2,180,3\n", "step"),
        ("episode,steps,score\n0,200,1\n1,180,2\n2,150,3\n", "step"),
        ("episode,steps,score\n2,150,3\n1,180,2\n0,200,1\n", "step"),
        ("episode,steps,score\n0,20,1\n1,200,2\n2,200,3\n", "step"),
        ("episode,steps,score\n0,10,10\n1,25,25\n2,120,120\n", "step"),
        ("steps,score\n200,1\n180,2\n150,3\n", "step"),
        ("seed,episode,step,score\n0,0,200,1\n1,0,190,1\n0,1,150,2\n1,1,140,2\n", "step"),
        ("episode,frames,score\n0,800,1\n1,720,2\n", "frame"),
        ("episode,seconds,score\n0,2.5,1\n1,1.5,2\n", "time"),
    ],
)
def test_an_x_that_may_be_each_episodes_length_is_refused(tmp_path, content, x):
    with pytest.raises(ValueError, match=r"length.*--columns"):
        points(tmp_path, content, x)


@pytest.mark.parametrize(
    "content", ["episode,steps,score\n2,30,7\n0,10,5\n1,20,6\n", "step,score\n30,7\n20,6\n10,5\n"]
)
def test_totals_are_read_in_any_order_of_rows(tmp_path, content):
    assert points(tmp_path, content, "step") == [[10, 20, 30], [5, 6, 7]]


@pytest.mark.parametrize("values", [[10, 25, 120], [-1.5, 0.25, 7]])
@pytest.mark.parametrize(
    "saved",
    [
        lambda series: series.to_csv(),
        lambda series: series.to_csv(header=False),
        lambda series: series.to_csv(index_label="episode"),
        lambda series: series.to_csv(sep=";", decimal=","),
        lambda series: series.rename("reward").to_csv(),
        lambda series: series.rename("score").to_csv(index=False),
        lambda series: series.to_frame().to_csv(),
    ],
)
def test_a_pandas_series_gives_its_values(tmp_path, saved, values):
    assert points(tmp_path, saved(pd.Series(values))) == [[0, 1, 2], values]


def test_a_series_index_is_x_unless_it_only_counts_the_rows(tmp_path):
    assert points(tmp_path, pd.Series([5, 7], [100, 300]).to_csv(), "step") == [[100, 300], [5, 7]]
    with pytest.raises(ValueError, match="choose another --x"):
        points(tmp_path, pd.Series([5, 7]).to_csv(), "step")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pd.Series([10, 25, 120]).to_csv(index=False), "a score or pandas's header"),
        (pd.Series([10, 25, 120], name="loss").to_csv(), "--columns X Y"),
        ("reward\n0,10\n1,25\n2,120\n", "0,10 on line 2 could be one number or two"),
    ],
)
def test_a_series_that_could_be_read_in_two_ways_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        points(tmp_path, content)


def test_a_first_zero_among_others_is_a_score(tmp_path):
    with pytest.warns(UserWarning, match="read as a score"):
        assert points(tmp_path, "0\n0\n3\n")[1] == [0, 0, 3]
