import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rainbow_keras import Dataset

CLEAN = """machine,week,heat,kind,job,profit
a,0,70.5,old,wait,-1.5
b,0,60.25,new,none,-2
a,1,71.5,old,service,-3.5
b,1,61,new,wait,-4
a,2,72.5,old,,
"""
COLUMNS = {"observation": ["heat", "kind"], "action": "job", "reward": "profit"}
EPISODES = [
    ([[70.5, "old"], [71.5, "old"], [72.5, "old"]], ["wait", "service"], [-1.5, -3.5], False),
    ([[60.25, "new"], [61.0, "new"]], ["none"], [-2.0], False),
]


def plain(data):
    return [(o.tolist(), a.tolist(), r.tolist(), ended) for o, a, r, ended in data.episodes]


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **columns):
        path = tmp_path / "log.csv"
        path.write_bytes(text.encode(encoding))
        return Dataset.from_table(path, **COLUMNS | {"episode": "machine"} | columns)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Workshop log, 2024\n\n" + CLEAN.replace("\nb,0", "\n,,,,,\n\nb,0") + "\n\n",
        CLEAN.replace(",", " , ").replace("heat", "Heat"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("wait", '"wait"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    data = read(text)
    assert plain(data) == EPISODES
    assert data.action_labels == ["none", "service", "wait"]
    assert data.columns == {"heat": None, "kind": ["new", "old"]}
    assert len(data) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("71.5", "", "row 4, column 'heat': the cell is empty"),
        ("service", " ", "row 4, column 'job': the cell is empty"),
        ("71.5", "n/a", "row 4, column 'heat': 'n/a' is not clearly a number"),
        ("71.5", "hot", "row 4, column 'heat': 'hot' is not clearly a number"),
        ("-3.5", "inf", "row 4, column 'profit'"),
        ("b,1", ",1", "row 5, column 'machine'"),
        ("service", "Wait", "row 4, column 'job': 'Wait' differs"),
        ("-3.5", '"-1,234.5"', "row 4, column 'profit'"),
        ("a,1", "\N{FULLWIDTH LATIN SMALL LETTER A},1", "row 4, column 'machine': .* differs"),
        ("71.5", "71,5", "row 4 has more cells"),
        ("70.5", "70,5,5", "row 2 has more cells"),
        ("profit", "profits", "no column 'profit'.*Did you mean 'profits'"),
        ("week", "heat", "2 columns named 'heat'"),
    ],
)
def test_a_bad_cell_or_column_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new))


def test_another_encoding_and_a_column_from_the_future_are_refused(read):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(CLEAN, "utf-16")
    with pytest.raises(ValueError, match="not known before the decision"):
        read(CLEAN, observation=["heat", "profit"])


@pytest.mark.parametrize("cells", [["$5", "$7"], ["12%", "7%"], ["1.5 kg", "2.5 kg"]])
def test_amounts_with_units_are_not_taken_for_categories(cells):
    table = pd.DataFrame({"x": cells, "a": 0, "r": 0})
    with pytest.raises(ValueError, match="not clearly a number"):
        Dataset.from_table(table, observation="x", action="a", reward="r")


def test_time_sorts_each_episode_and_an_unclear_one_is_refused(read):
    header, *rows = CLEAN.splitlines()
    backwards = "\n".join([header, *reversed(rows)])
    assert plain(read(backwards, time="week")) == EPISODES
    for form, message in (("2024-01-0{} 10:00", None), ("0{}/02/2024", "not clearly a time")):
        dated = backwards
        for week in range(3):
            dated = dated.replace(f",{week},", f",{form.format(week + 1)},")
        if message is None:
            assert plain(read(dated, time="week")) == EPISODES
        else:
            with pytest.raises(ValueError, match=message):
                read(dated, time="week")
    with pytest.raises(ValueError, match="their order is unknown"):
        read(backwards.replace("a,1", "a,2"), time="week")


def test_a_terminated_row_is_a_step_unless_it_only_shows_the_end():
    table = pd.DataFrame(
        {
            "x": [1, 2, 3, 4, 5, 6],
            "a": [10, 20, 10, None, 20, 10],
            "r": [1, 2, 3, None, 5, 6],
            "end": ["no", "YES", "no", "yes", "no", "no"],
        }
    )
    data = Dataset.from_table(table, observation="x", action="a", reward="r", terminated="end")
    assert plain(data) == [
        ([[1], [2], [2]], [10, 20], [1, 2], True),
        ([[3], [4]], [10], [3], True),
        ([[5], [6]], [20], [5], False),
    ]
    assert [type(label) for label in data.action_labels] == [int, int]


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=25))
def test_interleaved_rows_give_the_steps_of_a_naive_reader(rows):
    expected = set()
    for row, (owner, ends) in enumerate(rows):
        later = [other for other in range(row + 1, len(rows)) if rows[other][0] == owner]
        if ends or later:
            expected.add((row, row % 3, -row, None if ends else later[0]))
    table = pd.DataFrame(rows, columns=["who", "end"]).assign(x=np.arange(len(rows)))
    table = table.assign(a=table.x % 3, r=-table.x)
    columns = {"action": "a", "reward": "r", "episode": "who", "terminated": "end"}
    if not expected:
        with pytest.raises(ValueError, match="no step to learn from"):
            Dataset.from_table(table, observation="x", **columns)
        return
    found = set()
    for seen, actions, rewards, ended in Dataset.from_table(
        table, observation="x", **columns
    ).episodes:
        following = [*seen[1:-1, 0], None if ended else seen[-1, 0]]
        found |= set(zip(seen[:-1, 0], actions, rewards, following, strict=True))
    assert found == expected
