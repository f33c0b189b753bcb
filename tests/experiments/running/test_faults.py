"""No failed or refused command changes a run folder, and no received folder runs code."""

import csv
import json
import os
import shutil
import sys

import games  # noqa: F401  (registers the env of the stored self-play run)
import pandas as pd
import pytest
from rl.callbacks import Callback
from runs import QUICK, episodes, made_up_run
from toys import FIXTURES

from rainbow_keras import cli
from rainbow_keras.experiments import evaluate, load_agent, plot, resume, sweep, train
from rainbow_keras.formats import archive

ENV = "troubled:Counting-v0"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained")
    train("dqn", path, env=ENV, steps=60, checkpoint_interval=30, verbose=0, **QUICK)
    return path


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "got")


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


def edit(run, change):
    manifest = json.loads((run / "run.json").read_text())
    change(manifest)
    (run / "run.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("gone", ["*", "*60*"])
def test_a_run_whose_checkpoints_are_gone_is_not_restarted(run, gone):
    for path in (run / "checkpoints").glob(gone):
        path.unlink()
    before = contents(run)
    with pytest.raises(FileNotFoundError, match="would erase results"):
        resume(run, steps=100)
    assert contents(run) == before


class Fails(Callback):
    def on_episode_end(self, episode, logs=None):
        raise RuntimeError("broken")


@pytest.mark.parametrize(
    "command",
    [
        lambda run: resume(run, steps=99, gamma=0.5, callbacks=[Fails()], verbose=0),
        lambda run: resume(run, steps=99, dense_units=9),
        lambda run: resume(run, gamma=0.5),
        lambda run: resume(run, steps=99, seed=5),
        lambda run: train("dqn", run, env=ENV, overwrite=True, memory_max_size=10**13),
    ],
)
def test_a_failed_command_leaves_the_folder_as_it_was(run, command):
    before = contents(run)
    with pytest.raises((RuntimeError, ValueError, MemoryError)):
        command(run)
    assert contents(run) == before


def test_a_run_refused_for_ram_starts_once_corrected(tmp_path):
    with pytest.raises(MemoryError):
        train("dqn", tmp_path, env=ENV, verbose=0, **QUICK | {"memory_max_size": 10**13})
    assert train("dqn", tmp_path, env=ENV, steps=30, verbose=0, **QUICK)["steps"] == 30


@pytest.mark.parametrize(
    ("recipe", "folder"),
    [
        ({"env": "got.helper:CartPole-v1"}, ".."),
        ({"env": "helper:CartPole-v1"}, "."),
        ({"wrappers": [["got.helper:Wrapper", {}]]}, ".."),
        ({"env": "beside:CartPole-v1"}, ".."),
        ({"wrappers": ["beside:Wrapper"]}, ".."),
    ],
)
def test_a_module_that_a_run_names_is_imported_only_on_trust(
    run, recipe, folder, monkeypatch, capsys
):
    for module in (run / "helper.py", run.parent / "beside.py"):
        module.write_text(f"open({str(run / 'ran')!r}, 'w').close(); raise OSError('ran')")
    edit(run, lambda manifest: manifest["recipe"].update(recipe))
    monkeypatch.chdir(run / folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "got", raising=False)
    for command in (["evaluate", str(run)], ["resume", str(run), "--steps=99"]):
        assert cli.main(command) == 1
        assert "add --trust" in capsys.readouterr().err
    assert os.getcwd() not in sys.path  # where a library's optional import would find a module
    sys.path.insert(0, os.getcwd())  # as in a script or a notebook
    with pytest.raises(PermissionError, match="asks to import"):
        evaluate(run)
    assert not (run / "ran").exists()
    assert cli.main(["evaluate", str(run), "--trust"]) == 1
    assert (run / "ran").exists()


def test_a_sweep_takes_up_no_run_whose_settings_hide_another_env(tmp_path):
    run = made_up_run(tmp_path / "dqn" / "seed-0", [1])
    edit(run, lambda manifest: manifest["recipe"].update(env="sent:CartPole-v1"))
    edit(run, lambda manifest: manifest["recipe"]["settings"].update(env="CartPole-v1"))
    with pytest.raises(FileExistsError, match="env=sent:CartPole-v1"):
        sweep("dqn", tmp_path, env="CartPole-v1", seeds=1)


def test_a_wrappers_name_cannot_call_a_function(run):
    edit(run, lambda manifest: manifest["recipe"].update(wrappers=["builtins:print"]))
    with pytest.raises(ValueError, match="not a wrapper class"):
        evaluate(run)


@pytest.mark.parametrize("damage", [lambda b: b[:500], lambda b: b[:200] + b"x" * 9 + b[209:]])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(run, damage):
    newest, rows = archive.numbered(run / "checkpoints")[60], episodes(run)
    newest.write_bytes(damage(newest.read_bytes()))
    with pytest.warns(UserWarning, match="damaged, so step-000000030"):
        assert evaluate(run)["mean"] == 15
    with pytest.warns(UserWarning, match="damaged, so"):
        resume(run, steps=70, verbose=0)
    assert episodes(run)[:12] == rows
    assert load_agent(run).step == 70


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text + "\n",
        lambda text: text.rstrip(),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "".join(f"{i - 1 if i else ''},{x}\n" for i, x in enumerate(text.split())),
        lambda text: text.partition("\n")[2],
        lambda text: text + "12,6",
    ],
)
def test_a_log_as_people_save_it_resumes_like_a_clean_one(run, saved):
    rows, log = episodes(run), run / "episodes.csv"
    log.write_bytes(saved(log.read_text()).encode())
    assert resume(run, steps=65, test_episodes=0, verbose=0)["episodes"] == 13
    assert episodes(run) == [*rows, (12, 65, 15)]


def test_missing_rows_leave_the_count_right_and_other_damage_is_named(run):
    log = run / "episodes.csv"
    lines = log.read_text().splitlines(keepends=True)
    for text, cause in [
        ("".join(lines).replace(",", ";"), "separator"),
        (lines[0] + "1,2\n", "1,2"),
    ]:
        log.write_text(text)
        with pytest.raises(ValueError, match=cause):
            resume(run, steps=65)
    log.write_text("".join(lines[:3] + lines[6:]))
    assert resume(run, steps=65, verbose=0)["episodes"] == 13


@pytest.mark.parametrize("part", [lambda m: m["recipe"]["settings"], lambda m: m["agent"]])
def test_an_edited_setting_is_pointed_to_set(run, part):
    edit(run, lambda manifest: part(manifest).update(gamma=0.5))
    with pytest.raises(ValueError, match=r"--set gamma=0\.5"):
        resume(run, steps=99)


def test_resume_set_records_the_change_and_it_outlasts_a_crash(run):
    assert cli.main(["resume", str(run), "--steps=70", "--set=learning_rate=1e-4"]) == 0
    change = [{"step": 60, "learning_rate": 1e-4}]
    assert json.loads((run / "run.json").read_text())["changes"] == change
    archive.numbered(run / "checkpoints")[70].unlink()
    (run / "summary.json").unlink()
    resume(run, verbose=0)
    agent = load_agent(run)
    assert (agent.step, agent.learning_rate, agent.changes) == (70, 1e-4, change)


@pytest.mark.parametrize(
    "change",
    [lambda m: m.pop("version"), lambda m: m.pop("machines"), lambda m: m["recipe"].pop("env")],
)
def test_a_manifest_with_a_key_missing_is_named(run, change):
    edit(run, change)
    with pytest.raises(ValueError, match=r"run\.json is damaged.*'(version|machines|env)'"):
        evaluate(run)


def test_a_label_is_never_a_formula(tmp_path):
    run = made_up_run(tmp_path / "run", [1, 2, 3])
    edit(run, lambda manifest: manifest["recipe"].update(preset="=1+1"))
    plot(run, tmp_path / "plot.png")
    assert list(csv.reader((tmp_path / "plot.scores.csv").open()))[1][0] == "'=1+1"


@pytest.mark.parametrize(
    "flag",
    [
        "--seeds=1000000",
        "--set=nb_envs=10000000",
        "--set=nb_atoms=10000000",
        "--set=hidden_layers=[1000000,1000000]",
    ],
)
def test_huge_numbers_are_refused_at_a_stated_limit(tmp_path, flag, capsys):
    assert cli.main(["sweep", "rainbow", "--env=CartPole-v1", flag, f"--out={tmp_path}/new"]) == 1
    assert "the limit is" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


@pytest.fixture
def self_play_run(tmp_path):
    return shutil.copytree(FIXTURES / "v3" / "run", tmp_path / "game")


def test_a_log_that_pandas_rewrote_with_empty_cells_is_plotted_and_resumed(self_play_run):
    log = self_play_run / "episodes.csv"
    steps = pd.read_csv(log)["nb_steps"].tolist()
    for _ in range(3):  # each time adds a column for the index
        pd.read_csv(log).to_csv(log)
    assert "nan" not in log.read_text()
    plot(self_play_run, self_play_run / "plot.svg")
    (self_play_run / "strength.csv").unlink()  # as the message for a damaged one allows
    assert resume(self_play_run, steps=51, test_episodes=0, verbose=0)["steps"] == 51
    assert pd.read_csv(log)["nb_steps"].tolist()[: len(steps)] == steps


@pytest.mark.parametrize("length", [0, 20, 105, 114])  # the last is within a number
def test_a_strength_log_that_is_cut_short_is_named(self_play_run, length):
    log = self_play_run / "strength.csv"
    log.write_bytes(log.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"strength\.csv is damaged or cut short.*delete the file"):
        plot(self_play_run, self_play_run / "plot.svg")


@pytest.mark.parametrize("content", ["", '{"steps": 6', "null"])
@pytest.mark.parametrize(("name", "fix"), [("run", "Put back"), ("summary", "Delete it")])
def test_a_json_file_that_is_cut_short_is_named_with_its_fix(run, name, fix, content):
    (run / f"{name}.json").write_text(content)
    for command in (resume, lambda run: plot(run, run / "plot.svg")):
        with pytest.raises(ValueError, match=rf"{name}\.json .*{fix}"):
            command(run)


def test_resume_writes_a_deleted_summary_again(run):
    before = json.loads((run / "summary.json").read_text())
    (run / "summary.json").unlink()
    assert resume(run, verbose=0) == before
