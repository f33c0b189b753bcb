"""Files that another program has open, which Windows will not replace, rename or delete."""

import os
from pathlib import Path

import pytest
from rl.callbacks import Callback
from toys import Counting, small_agent

from rainbow_keras import RainbowAgent
from rainbow_keras.callbacks import Checkpoints, CSVLogger, Evaluation
from rainbow_keras.callbacks.actor_log import ActorLog
from rainbow_keras.figures import drawing
from rainbow_keras.formats import archive, episode_log

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


@pytest.fixture
def open_elsewhere(monkeypatch):
    """The set of paths that count as open."""
    paths = set()

    def refuse_open_files(*arguments):
        for path in arguments:
            if Path(path) in paths and Path(path).exists():
                raise PermissionError(13, "The file is being used by another process", str(path))

    def guarded(function):
        def call(*arguments, **options):
            refuse_open_files(*arguments)
            return function(*arguments, **options)

        return call

    def open_unless_locked(path, mode="r", *arguments, path_open=Path.open, **options):
        if mode[0] != "r":
            refuse_open_files(path)
        return path_open(path, mode, *arguments, **options)

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(Path, "open", open_unless_locked)
    return paths


class AtStep(Callback):
    def __init__(self, step, function):
        self.step = step
        self.function = function

    def on_step_end(self, step, logs=None):
        if self.model.step == self.step:
            self.function()


def test_an_open_checkpoint_stays_whole_until_it_can_be_deleted(tmp_path, open_elsewhere):
    first = archive.numbered_path(tmp_path, 5)
    open_elsewhere.add(first)
    agent = small_agent()
    with pytest.warns(UserWarning, match="Cannot delete"):
        agent.fit(Counting(), 15, callbacks=[Checkpoints(tmp_path, 5, keep=1)], verbose=0)
    assert sorted(archive.numbered(tmp_path)) == [5, 15]
    assert archive.is_whole(first)
    open_elsewhere.clear()
    agent.fit(Counting(), 5, callbacks=[Checkpoints(tmp_path, 5, keep=1)], verbose=0)
    assert [path.name for path in tmp_path.iterdir()] == ["step-000000020.rainbow"]


def test_an_open_damaged_checkpoint_pushes_out_no_good_one(tmp_path, open_elsewhere):
    damaged = archive.numbered_path(tmp_path, 99)
    damaged.write_bytes(b"PK")
    open_elsewhere.add(damaged)
    with pytest.warns(UserWarning, match="Cannot rename"):
        small_agent().fit(Counting(), 10, callbacks=[Checkpoints(tmp_path, 5, keep=1)], verbose=0)
    assert sorted(archive.numbered(tmp_path)) == [10, 99]


@pytest.mark.parametrize("is_closed_in_time", [True, False])
def test_the_best_agent_is_kept_beside_its_open_file(tmp_path, open_elsewhere, is_closed_in_time):
    path = tmp_path / "best.rainbow"
    open_elsewhere.add(path)
    callbacks = [Evaluation(Counting([1, 4, 2]), 5, 1, best_path=path)]
    if is_closed_in_time:
        callbacks.append(AtStep(12, open_elsewhere.clear))
    with pytest.warns(UserWarning, match=r"new file is .*best\.rescued\.rainbow"):
        small_agent().fit(Counting(), 15, callbacks=callbacks, verbose=0)
    with pytest.warns(UserWarning, match="scored 10"):
        worse = Evaluation(Counting([3]), 5, 1, best_path=path)
        small_agent().fit(Counting(), 5, callbacks=[worse], verbose=0)
    best = path if is_closed_in_time else tmp_path / "best.rescued.rainbow"
    assert RainbowAgent.load(best).step == 10


def test_a_plot_is_written_beside_its_open_file(tmp_path, open_elsewhere):
    path = tmp_path / "reward.png"
    path.write_text("earlier")
    open_elsewhere.add(path)
    with pytest.warns(UserWarning, match="Cannot replace"), drawing(path, 1, 1):
        pass
    assert path.read_text() == "earlier"
    assert (tmp_path / "reward.rescued.png").read_bytes().startswith(b"\x89PNG")


def test_logs_that_are_open_from_the_start_lose_no_row(tmp_path, open_elsewhere):
    class AddsActors(Callback):
        def on_step_end(self, step, logs):
            names = ("learner_waits", "actors_wait", "weights_age", "replaced")
            logs["actors"] = dict.fromkeys(names, 0)

    def train():
        loggers = [CSVLogger(episodes, append=True), AddsActors(), ActorLog(actors)]
        agent.fit(Counting(), 10, callbacks=loggers, verbose=0)

    episodes = tmp_path / "episodes.csv"
    actors = tmp_path / "actors.csv"
    agent = small_agent()
    train()
    open_elsewhere.update([episodes, actors])
    with pytest.warns(UserWarning, match="rescued"):
        train()
    open_elsewhere.clear()
    train()
    assert [int(row[1]) for row in episode_log.read(episodes)] == [5, 10, 15, 20, 25, 30]
    assert len(actors.read_text().splitlines()) == 1 + 30
    assert sorted(tmp_path.iterdir()) == [actors, episodes]
