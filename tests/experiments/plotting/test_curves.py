import json

import numpy as np
import pytest

from rainbow_keras.experiments.plotting.curves import read_points
from rainbow_keras.experiments.text_files import read_config

CLEAN = "episode,reward\n0,-1200.5\n10,-300.25\n2000,7\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
POINTS = [[0, 10, 2000], [-1200.5, -300.25, 7]]


def points(tmp_path, content, x="episode", y="score", columns=None):
    path = tmp_path / "curve"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return np.array(read_points(path, x, y, columns)).tolist()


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
        CLEAN.encode("utf-16"),
        CLEAN.replace("episode,reward", "図 3 学習の結果\nエピソード,報酬").encode("shift_jis"),
        CLEAN.replace("episode,reward", "학습 결과\n에피소드,보상").encode("cp949"),
        EUROPEAN.replace("episode;reward", "Épisode;Récompense").encode("cp1252"),
        CLEAN.partition("\n")[2],
        "Figure 3, digitised\n\n" + CLEAN,
        "Figure 3, digitised by hand, 2019\n" + CLEAN.partition("\n")[2],
        "sep=;\n" + EUROPEAN,
        "# episode,reward\n" + CLEAN.partition("\n")[2],
        CLEAN + "Source: the article\n",
        "reward,episode\n7,2000\n-1200.5,0\n-300.25,10\n",
        ",episode,reward\n0,0,-1200.5\n1,10,-300.25\n2,2000,7\n",
        '"0","-1.200,5"\n"10","-300,25"\n"2.000","7"\n',
        '0,"-1,200.5"\n10,-300.25\n"2,000",7e0\n',
        "0; -1 200,5\n10; -300,25\n2\u00a0000; 7\n",
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_curve(tmp_path, content):
    assert points(tmp_path, content) == POINTS


@pytest.mark.parametrize("content", ["1.5\n-2\n", "reward\n1,5\n-2\n"])
def test_one_column_is_a_value_per_episode(tmp_path, content):
    assert points(tmp_path, content) == [[0, 1], [1.5, -2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("episode,reward\n", "no rows of numbers"),
        ("1;1,234\n2;5\n", "1,234 on line 1 could be a decimal or"),
        ("1;1.234\n2;5\n", "1.234 on line 1 could be"),
        (CLEAN.replace(".", ","), "line 2 has 3 cells.*decimal commas"),
        ("0,5,1,5\n1,5,2,5\n", "not clear which of its 4 columns.*decimal commas"),
        ("0;1,5\n1;2.5\n", "'2.5' on line 2"),
        (CLEAN.replace("-300.25", "oops"), "'oops' on line 3"),
        (CLEAN.replace("-1200.5", "(1200.5)"), r"'\(1200.5\)' on line 2"),
        ("0,1.5-\n1,2.5-\n", "'1.5-' on line 1"),
        ("episode,reward\n0,\n1,\n", "no column of rewards"),
        ("episode,reward a,reward b\n0,1,2\n", "more than one reward column"),
        ("step,reward\n0,1\n", "no episode axis.*--x step"),
        ('{"loss": [1]}', "no episode_reward"),
        ('{"episode_reward": [1], "nb_steps": [1, 2]}', "one number per episode"),
        ('{"episode_reward": [1, ', "line 1 column"),
        (b"PK\x03\x04\x00\x00\xff\x81\x00", "not text"),
    ],
)
def test_what_cannot_be_read_for_sure_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        points(tmp_path, content)


def test_points_with_no_value_are_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="left out 2 points"):
        assert points(tmp_path, CLEAN + "3000,\n4000,NaN\n") == POINTS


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
        read_points(tmp_path / "huge", "episode", "score")
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read_config(tmp_path / "huge")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "shift_jis"])
def test_a_config_file_in_any_encoding(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("# 割引率の設定\r\ngamma = 0.5\r\n".encode(encoding))
    assert read_config(tmp_path / "c.toml") == {"gamma": 0.5}


@pytest.mark.parametrize(
    ("content", "x", "columns", "expected"),
    [
        ("Wall time,Step,Value\n1700000000,5,1\n1700000060,9,2\n", "time", None, [0, 60]),
        ("time (h),reward\n0.5,1\n2,2\n", "time", None, [1_800, 7_200]),
        ("steps (millions),reward\n0.5,1\n2,2\n", "step", None, [5e5, 2e6]),
        (
            "episode_reward_mean,episode_len_mean,timesteps_total\n1,9,50\n2,7,99\n",
            "step",
            None,
            [50, 99],
        ),
        ("0,1\n5,1\n9,2\n", "step", ("0", "1"), [5, 9]),
        ("step,mean_reward,std_reward\n5,1,7\n9,2,7\n", "step", ("step", "mean_reward"), [5, 9]),
        (
            '"Step","at","run - r","run - r__MIN"\n"5","1 May","1","0"\n"9","2 May","2","0"\n',
            "step",
            ("Step", "run - r"),
            [5, 9],
        ),
        (
            "rollout/ep_rew_mean,time/fps,time/total_timesteps\n1,8,5\n2,8,9\n",
            "step",
            ("time/total_timesteps", "rollout/ep_rew_mean"),
            [5, 9],
        ),
    ],
)
def test_other_tools_files_give_the_true_curve(tmp_path, content, x, columns, expected):
    assert points(tmp_path, content, x, columns=columns) == [expected, [1, 2]]


@pytest.mark.parametrize(
    ("content", "x", "message"),
    [
        ("episode,steps,reward\n0,200,1\n1,150,2\n2,180,3\n", "step", "lengths.*--columns"),
        ("episode_reward_mean,episode_len_mean,timesteps_total\n1,9,50\n", "episode", "--x step"),
        ("0,1\n5,1\n9,2\n", "step", "--columns 0 1"),
        ("time (fortnights),reward\n1,1\n", "time", "unit.*--columns"),
        ("step,mean_reward,std_reward\n5,1,7\n", "step", "--columns"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_way_out(tmp_path, content, x, message):
    with pytest.raises(ValueError, match=message):
        points(tmp_path, content, x)


def test_a_file_of_too_many_lines_is_refused_unparsed(tmp_path):
    with pytest.raises(ValueError, match="1,000,000 lines"):
        points(tmp_path, "1,2\n" * 1_000_001)
