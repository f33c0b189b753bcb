import ast
import contextlib
import importlib.util
import itertools
import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor, wait

import filelock
import gymnasium as gym
import numpy as np
import pytest
from formula_pool import FormulaPool
from runs import QUICK, QUICK_FLAGS, made_up_run

from rainbow_keras import cli
from rainbow_keras.experiments import resume, train, tune
from rainbow_keras.experiments.config_file import read_config
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps import pool
from rainbow_keras.experiments.sweeps.significance import p_value
from rainbow_keras.experiments.sweeps.workers import Workers
from rainbow_keras.experiments.tuning import search
from rainbow_keras.experiments.tuning.trials_plot import plot_trials
from rainbow_keras.for_env import settings_for

pytest.importorskip("optuna")


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    """`tune`, with scores from a formula, and with no plot unless one is asked for."""

    def run(score, out=tmp_path, next_to_end=0, plots=False, **arguments):
        run.pool = FormulaPool(score, next_to_end)
        monkeypatch.setattr(pool, "open_pool", lambda *_: contextlib.nullcontext(run.pool))
        monkeypatch.setattr(search, "plot_trials", plot_trials if plots else lambda *_: None)
        return tune("rainbow", out, **{"env": "CartPole-v1", "steps": 100} | arguments)

    return run


def peaked(recipe):
    """Highest at a learning rate of 5e-4."""
    return recipe.seed / 100 - abs(math.log(recipe.settings.get("learning_rate", 2e-3) / 5e-4))


def test_it_finds_the_peak_prunes_the_poor_and_writes_a_config(tuned, tmp_path):
    report = tuned(peaked, trials=24, gamma=0.9, plots=True)
    assert report["is_better"] and "It is better" in report["verdict"]
    assert 4e-4 < report["best"]["learning_rate"] < 6.3e-4
    assert "gamma" not in report["best"]  # the user has fixed it
    assert report["trials"][0]["settings"]["learning_rate"] == 2e-3
    assert report["trials"][0]["score"] == -math.log(4)
    assert 3 <= sum(trial["score"] is None for trial in report["trials"]) < 20
    assert report["fresh_scores"]["defaults"] == [seed / 100 - math.log(4) for seed in range(1, 6)]
    config = read_config(tmp_path / "best.toml")
    assert config == {"env": "CartPole-v1", "steps": 100, "gamma": 0.9} | report["best"]
    assert Recipe.make("rainbow", config) and (tmp_path / "trials.png").stat().st_size > 1_000


def test_a_lucky_winner_is_called_no_better(tuned, tmp_path):
    report = tuned(lambda recipe: len(recipe.settings) * (-1 if recipe.seed else 1), trials=2)
    assert not report["is_better"] and "It is no better" in report["verdict"]
    assert read_config(tmp_path / "best.toml") == {"env": "CartPole-v1", "steps": 100}


def test_the_play_off_passes_over_a_trial_that_one_seed_flatters(tuned):
    def score(recipe):
        gamma = recipe.settings.get("gamma", 0)
        return 1 + gamma / 100 if recipe.seed == 0 and gamma else -gamma

    report = tuned(score, trials=7, ranges={"gamma": (0.1, 0.9)})
    gammas = sorted(trial["settings"]["gamma"] for trial in report["trials"][1:] if trial["score"])
    assert report["fresh_scores"]["winner"] == [-gammas[-2]] * 5


def test_the_p_value_counts_the_ways_of_dealing_out_the_scores():
    assert p_value([4, 5, 6], [1, 2, 3]) == pytest.approx(1 / 20, abs=0.005)
    assert p_value([2, 4], [1, 3]) == pytest.approx(2 / 6, abs=0.01)


def test_it_goes_on_after_a_stop_and_past_a_failure(tuned, tmp_path, capsys):
    def troubled(recipe):
        calls.append(recipe)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return len(recipe.settings) / (recipe.settings.get("hidden_layers") != [8])

    calls, ranges = [], {"hidden_layers": [[8], [16, 16]], "gamma": (0, 1)}
    with pytest.raises(KeyboardInterrupt):
        tuned(troubled, trials=8, ranges=ranges)
    unfinished = RunFolder(tmp_path / "trial-002" / "seed-0").recipe()
    report = tuned(troubled, trials=8, ranges=ranges)
    assert tmp_path / "trial-000" / "seed-0" not in tuned.pool.started
    assert calls[3:].count(unfinished) == 1
    assert report["best"]["hidden_layers"] == [16, 16] and 0 < report["best"]["gamma"] < 1
    assert "FAILED: division by zero" in capsys.readouterr().out
    with pytest.raises(FileExistsError, match="ranges="):
        tuned(troubled, trials=8)


class Pictures(gym.Env):
    observation_space = gym.spaces.Box(0, 255, (48, 48, 3), np.uint8)
    action_space = gym.spaces.Discrete(2)


class Board(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (6, 7, 2), np.int8)
    action_space = gym.spaces.Discrete(7)


gym.register("TunedPictures-v0", Pictures)
gym.register("TunedBoard-v0", Board)


@pytest.mark.parametrize(
    ("env", "changes"),
    [
        ("TunedPictures-v0", {}),
        ("TunedBoard-v0", {"enable_self_play": True}),
        ("CartPole-v1", {"enable_recurrence": True}),
    ],
)
def test_the_default_ranges_lie_around_the_agents_own_settings(tuned, tmp_path, env, changes):
    tuned(lambda recipe: 0, env=env, trials=2, seeds=1, **changes)
    stored = json.loads((tmp_path / "tuning.json").read_text())["search"]["ranges"]
    ranges = {key: ast.literal_eval(text) for key, text in stored.items()}
    own = settings_for(gym.make(env), changes, None)
    assert ranges["learning_rate"] == (own["learning_rate"] / 10, own["learning_rate"] * 4)
    assert ranges["train_interval"][-1] == own["train_interval"]
    assert ranges["target_model_update"][1] == own["target_model_update"] * 4
    assert ranges["gamma"][-2] == own.get("gamma", 0.99)
    assert ranges["multireward_steps"][1] >= 2 * own["multireward_steps"]


def test_a_search_goes_on_with_the_default_ranges_that_it_began_with(tuned):
    older = {"learning_rate": (1e-5, 2e-5), "gamma": [0.1, 0.2], "multireward_steps": (1, 8)}
    older |= {"train_interval": [2, 4], "target_model_update": (50, 1_600)}
    tuned(peaked, trials=2, seeds=1, ranges=older)
    assert tuned(peaked, trials=3, seeds=1)["trials"][2]["settings"]["gamma"] in (0.1, 0.2)


@pytest.mark.parametrize(
    ("ranges", "count"),
    [
        ({"gamma": [0.9, 0.99]}, 2),  # the defaults have 0.99
        ({"gamma": [0.5, 0.9, 0.9], "multireward_steps": (2, 4)}, 7),
        ({"hidden_layers": [(128, 64), [8]], "max_grad_norm": [None, 1, 1.0, 10]}, 6),
        ({"batch_size": [8, 256], "memory_max_size": [200, 300]}, 5),  # one pair is refused
    ],
)
def test_among_few_choices_each_is_tried_once(tuned, ranges, count):
    for nb_trials in (2, 12, 13):
        report = tuned(lambda recipe: 0, trials=nb_trials, seeds=1, ranges=ranges)
        tried = [json.dumps(trial["settings"]) for trial in report["trials"]]
        assert len(tried) == len(set(tried)) == min(nb_trials, count)


@pytest.mark.parametrize(
    ("ranges", "best"),
    [
        ({"final_learning_rate": [None, 1e-4]}, {"final_learning_rate": None}),
        ({"max_grad_norm": (1, 100)}, None),  # the defaults have None
    ],
)
def test_a_setting_of_none_is_searched_plotted_and_written(tuned, tmp_path, ranges, best):
    def score(recipe):
        return len(recipe.settings) + list(recipe.settings.values()).count(None)

    changes = {"exploration_steps": None, "env_arguments": {"render_mode": None}}
    report = tuned(score, trials=3, seeds=1, ranges=ranges, plots=True, **changes)
    assert report["best"].keys() == ranges.keys() and best in (None, report["best"])
    config = read_config(tmp_path / "best.toml")
    assert config == {"env": "CartPole-v1", "steps": 100} | changes | report["best"]


def test_a_setting_of_none_is_another_search_than_its_default(tuned):
    tuned(peaked, trials=2, seeds=1)
    with pytest.raises(FileExistsError, match="final_learning_rate=its default, not None"):
        tuned(peaked, trials=2, seeds=1, final_learning_rate=None)


def test_the_report_depends_neither_on_stops_nor_on_which_run_ends_first(tuned, tmp_path):
    def stopping(recipe):
        if next(calls) % 3 == 2:
            raise KeyboardInterrupt
        return peaked(recipe)

    arguments = {"trials": 10, "seeds": 2, "ranges": {"learning_rate": (1e-4, 1e-2)}}
    unbroken = tuned(peaked, tmp_path / "unbroken", **arguments)
    calls = itertools.count()
    report = None
    while report is None:
        with contextlib.suppress(KeyboardInterrupt):
            report = tuned(stopping, tmp_path / "broken", next_to_end=-1, **arguments)
    assert report == unbroken


@pytest.mark.parametrize(
    ("name", "to_delete"),
    [
        ("tuning.json", "tuning.json"),
        ("trial-000/seed-0/run.json", "trial-000/seed-0"),
        ("trial-001/seed-0/summary.json", "trial-001/seed-0"),
        ("trial-002/seed-0/episodes.csv", "trial-002/seed-0"),
        ("trial-000/seed-1/summary.json", "trial-000/seed-1"),
    ],
)
def test_a_file_that_is_cut_short_is_named_with_a_fix_that_works(tuned, tmp_path, name, to_delete):
    whole = tuned(peaked, trials=3, seeds=1)
    for file in (tmp_path / name, tmp_path / "report.json"):  # the report is only written
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"(?i)delete") as caught:
        tuned(peaked, trials=3, seeds=1)
    assert str(tmp_path / name) in str(caught.value)

    (tmp_path / to_delete).rename(tmp_path / ".deleted")
    assert tuned(peaked, trials=3, seeds=1) == whole
    assert json.loads((tmp_path / "report.json").read_text()) == whole


def test_a_checkpoint_that_is_cut_short_does_not_pass_for_a_failed_trial(tuned, tmp_path):
    tuned(peaked, trials=2, seeds=1)
    folder = RunFolder(tmp_path / "trial-001" / "seed-0")
    folder.summary.unlink()
    folder.checkpoints.mkdir()
    (folder.checkpoints / "step-000000050.rainbow").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"step-000000050\.rainbow is damaged.*delete the folder"):
        tuned(peaked, trials=2, seeds=1)


@pytest.mark.parametrize(
    "other", [{"steps": 200}, {"ranges": {"gamma": (0.1, 0.9)}}, {"batch_size": 4}]
)
def test_without_its_tuning_json_a_folder_still_refuses_another_search(tuned, tmp_path, other):
    tuned(peaked, trials=2, seeds=1)
    (tmp_path / "tuning.json").unlink()
    with pytest.raises(FileExistsError, match="Choose another folder"):
        tuned(peaked, trials=2, seeds=1, **other)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"gamma": (0.5, 7)}, "gamma must be"),
        ({"gamma": (0.9, 0.5)}, "needs a range"),
        ({"gamma": [0.9]}, "needs a range"),
        ({"gamma": [0.9, 0.9]}, "different choices"),
        ({"gama": (0.5, 0.9)}, "gamma"),
        ({"steps": (10, 20)}, "cannot be tuned"),
        ({"target_model_update": (0.1, 100)}, "Search one"),
    ],
)
def test_a_mistake_creates_nothing(tuned, tmp_path, ranges, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tuned(peaked, ranges=ranges)
    assert not list(tmp_path.iterdir())


def test_a_run_that_misses_a_threshold_ends_there_until_it_is_resumed(tmp_path):
    train("dqn", tmp_path, env="CartPole-v1", steps=30, verbose=0, **QUICK)
    folder = RunFolder(tmp_path)
    folder.update(recipe=folder.recipe().to_json() | {"hurdles": [[0, 60, 1], [60, 150, 999]]})
    summary = resume(tmp_path, steps=400, verbose=0)
    assert summary["pruned"] and 150 < summary["steps"] < 400 and not summary["test"]
    assert folder.is_finished(folder.recipe())
    folder.summary.unlink()  # as if it had been killed just before that was written
    assert resume(tmp_path, verbose=0)["steps"] == summary["steps"]
    assert resume(tmp_path, verbose=0)["steps"] == 400


def test_a_job_waits_for_one_that_outlived_its_search_and_leaves_it_pruned(tmp_path):
    folder = RunFolder(made_up_run(tmp_path, [1] * 6, steps=100))
    folder.update(recipe=folder.recipe().to_json() | {"hurdles": [[30, 50, 2]]})
    pruned = json.dumps({"steps": 60, "test": {}, "pruned": True})
    with ThreadPoolExecutor(1) as thread:
        # This process plays the job that is still at work.
        with filelock.FileLock(tmp_path / ".job-lock"), folder.locked():
            result = thread.submit(Workers(1, 1, pickle.dumps({})).finish, tmp_path, 100)
            assert not wait([result], timeout=1.5).done
            folder.summary.write_text(pruned)
        assert result.result().failure is None
    assert folder.summary.read_text() == pruned


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--ray=local"]])
def test_the_command_tunes_and_its_config_trains(tmp_path, flags):
    if flags and not importlib.util.find_spec("ray"):  # importing it would keep it from starting
        pytest.skip("needs the ray extra")
    command = ["tune", "dqn", "--env=CartPole-v1", "--steps=80", "--trials=3", "--seeds=1"]
    command += ["--range=gamma=0.5:0.9", "--range=train_interval=1,2", f"--out={tmp_path}/a"]
    assert cli.main([*command, *QUICK_FLAGS, *flags]) == 0
    assert (
        cli.main(["train", "dqn", f"--config={tmp_path}/a/best.toml", f"--out={tmp_path}/b"]) == 0
    )
