import contextlib
import importlib.util
import json
import math

import pytest
from runs import QUICK, QUICK_FLAGS, made_up_run

from rainbow_keras import cli
from rainbow_keras.experiments import resume, train, tune
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps import pool
from rainbow_keras.experiments.sweeps.significance import p_value
from rainbow_keras.experiments.text_files import read_config

pytest.importorskip("optuna")


class Formula:
    """A pool in which a run's score is a known function of its recipe."""

    size = 2

    def __init__(self, score):
        self.score, self.waiting, self.started = score, [], []

    def start(self, run, recipe):
        self.waiting.append((run, recipe))
        self.started.append(run)

    def next_result(self):
        run, recipe = self.waiting.pop(0)
        try:
            score = self.score(recipe)
        except ArithmeticError as error:
            return run, str(error)
        folder = made_up_run(run, [score] * 10) and RunFolder(run)
        folder.update(recipe=recipe.to_json())
        summary = {"steps": 100, "test": {"mean": score, "scores": [score]}}
        if any(score < needed for *_, needed in recipe.hurdles):
            summary = {"steps": 60, "test": {}, "pruned": True}
        folder.summary.write_text(json.dumps(summary))
        return run, None


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    def run(score, **arguments):
        run.pool = Formula(score)
        monkeypatch.setattr(pool, "open_pool", lambda *_: contextlib.nullcontext(run.pool))
        return tune("rainbow", tmp_path, **{"env": "CartPole-v1", "steps": 100} | arguments)

    return run


def peaked(recipe):
    """Highest at a learning rate of 5e-4."""
    return recipe.seed / 100 - abs(math.log(recipe.settings.get("learning_rate", 2e-3) / 5e-4))


def test_it_finds_the_peak_prunes_the_poor_and_writes_a_config(tuned, tmp_path):
    report = tuned(peaked, trials=24, gamma=0.9)
    assert report["is_better"] and "It is better" in report["verdict"]
    assert 4e-4 < report["best"]["learning_rate"] < 6.3e-4
    assert "gamma" not in report["best"]  # the user has fixed it
    assert report["trials"][0] == {
        "number": 0,
        "settings": {},
        "score": -math.log(4),
        "failure": None,
    }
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


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"gamma": (0.5, 7)}, "gamma must be"),
        ({"gamma": (0.9, 0.5)}, "needs a range"),
        ({"gamma": [0.9]}, "needs a range"),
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
    assert resume(tmp_path, verbose=0)["steps"] == 400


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
