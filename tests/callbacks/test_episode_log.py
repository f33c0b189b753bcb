"""An episode log that has been through a spreadsheet."""

import pytest
from toys import Counting, small_agent

from rainbow_keras.callbacks import CSVLogger
from rainbow_keras.experiments.plotting.curves import read_episodes
from rainbow_keras.formats import episode_log

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")

HEADER = ",".join(episode_log.COLUMNS)
BY_SCORE = ["2,15,5,9,9,3,,,1,0,5", "0,5,5,7,7,1,,,1,0,5", "1,10,5,4,4,2,,,1,0,5"]


def test_a_sorted_log_goes_on_in_order_from_the_agents_step(tmp_path):
    agent, log = small_agent(), tmp_path / "log.csv"
    agent.fit(Counting(), 10, verbose=0)
    log.write_text("\n".join([HEADER, *BY_SCORE]))
    agent.fit(Counting(), 5, callbacks=[CSVLogger(log, append=True)], verbose=0)
    rows = [line.split(",") for line in log.read_text().splitlines()[1:]]
    assert [(row[0], row[1], float(row[4])) for row in rows] == [
        ("0", "5", 7),
        ("1", "10", 4),
        ("2", "15", 15),
    ]


@pytest.mark.parametrize("name", [",note", ""])
@pytest.mark.parametrize("was_locked", [False, True])
def test_an_added_column_is_plotted_but_never_erased(tmp_path, name, was_locked):
    log = tmp_path / "log.csv"
    text = "\n".join([HEADER + name, *(f"{row},good" for row in BY_SCORE)])
    log.write_text(text)
    if was_locked:
        episode_log.rescue_path(log).write_text("\n".join([HEADER, *BY_SCORE]))
    with pytest.raises(ValueError, match="erase a column"):
        small_agent().fit(Counting(), 5, callbacks=[CSVLogger(log, append=True)], verbose=0)
    assert log.read_text() == text
    assert read_episodes(log).score.tolist() == [7, 4, 9]
