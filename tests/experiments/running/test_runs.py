import json
import shutil
import time

import pytest
from rl.callbacks import Callback
from runs import QUICK, QUICK_FLAGS, episodes
from toys import FIXTURES, same_weights, start_python

from rainbow_keras.callbacks import StopAfterEpisodes
from rainbow_keras.envs.protocols import STANDARD
from rainbow_keras.experiments import PRESETS, evaluate, load_agent, plot, resume, train
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.formats import archive

ONE_PER_EMULATOR = ("breakout-100k", "breakout-article")


def quick(out, steps=60, preset="dqn", env="CartPole-v1", **changes):
    return train(preset, out, env=env, steps=steps, verbose=0, **QUICK | changes)


def test_a_run_folder_describes_itself(tmp_path):
    summary = quick(tmp_path, seed=7, gamma=0.5)
    manifest = json.loads((tmp_path / "run.json").read_text())
    assert (manifest["version"], manifest["recipe"]["seed"], manifest["agent"]["gamma"]) == (
        2,
        7,
        0.5,
    )
    assert manifest["machines"][0]["cores"] >= 1
    assert manifest["machines"][0]["versions"]["keras-rl2"] == "1.0.5"
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert (summary["steps"], summary["episodes"]) == (60, len(episodes(tmp_path)))
    assert summary["test"] == evaluate(tmp_path, episodes=2)
    assert (tmp_path / "reward.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "name", [name for name in PRESETS if PRESETS[name].env in (None, "Pendulum-v1")]
)
def test_every_preset_for_it_trains_and_pendulum_gets_its_actions_discretised(tmp_path, name):
    nb_envs = min(8, PRESETS[name].nb_envs)
    quick(tmp_path, 48, name, "Pendulum-v1", test_episodes=0, nb_envs=nb_envs)
    agent = load_agent(tmp_path)
    assert agent.nb_updates > 0
    assert agent.nb_actions == 5


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ONE_PER_EMULATOR else pytest.mark.slow)
        for name in PRESETS
        if PRESETS[name].emulator
    ],
)
def test_every_atari_preset_trains_on_another_game_and_records_its_switches(tmp_path, name):
    changes = {"test_episodes": 1, "nb_max_episode_steps": 30}
    summary = quick(tmp_path, 32 + 6 * PRESETS[name].nb_envs, name, "ALE/Pong-v5", **changes)
    agent = load_agent(tmp_path)
    assert (agent.nb_actions, agent.nb_updates > 0) == (6, True)
    assert summary["test"]["game"] == PRESETS[name].game | PRESETS[name].other_games | STANDARD
    assert evaluate(tmp_path, episodes=1, video=tmp_path / "play.gif") == summary["test"]
    assert json.loads((tmp_path / "run.json").read_text())["frames_per_step"] == 4


@pytest.mark.parametrize(("for_both", "trained", "tested"), [(0, 3, 5), (4, 3, 4), (2, 2, 2)])
def test_training_episodes_can_be_shorter_than_test_episodes(tmp_path, for_both, trained, tested):
    limits = {"training_episode_steps": 3, "nb_max_episode_steps": for_both}
    summary = quick(tmp_path, env="troubled:Counting-v0", **limits)
    assert summary["episodes"] == 60 // trained
    assert summary["test"]["mean"] == sum(range(1, tested + 1))


@pytest.mark.slow
def test_pendulum_fast_ends_within_4_percent_of_the_optimum(tmp_path):
    assert train("pendulum-fast", tmp_path, verbose=0)["test"]["mean"] >= -143.9 * 1.04


def test_a_run_saved_small_for_sharing_is_scored_and_trains_on(tmp_path):
    summary, agent = quick(tmp_path), load_agent(tmp_path)
    path = archive.numbered(tmp_path / "checkpoints")[60]
    agent.save(path, include_memory=False, include_optimizer=False)
    assert evaluate(tmp_path) == summary["test"]
    resume(tmp_path, steps=100, verbose=0)
    assert load_agent(tmp_path).nb_updates > agent.nb_updates


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        quick(tmp_path, overwrite=True)
    run = tmp_path / "run"
    quick(run)
    (run / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="--overwrite"):
        quick(run)
    with pytest.raises(ValueError, match="Cannot make the env"):
        quick(run, env="Nothing-v1", overwrite=True)
    assert load_agent(run).step == 60
    quick(run, 30, overwrite=True)
    assert list(archive.numbered(run / "checkpoints")) == [30]
    assert (run / "notes.txt").read_text() == "mine"


def test_after_kill_9_resume_equals_the_uninterrupted_run(tmp_path):
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    command = [
        "train",
        "dqn",
        "--env=CartPole-v1",
        "--steps=999999",
        "--set=checkpoint_interval=100",
    ]
    with start_python("-m", "rainbow_keras", *command, *QUICK_FLAGS, "--out", killed) as child:
        try:
            while not archive.numbered(killed / "checkpoints"):
                assert child.poll() is None, child.stderr.read()
                time.sleep(0.02)
            with pytest.raises(RuntimeError, match="Another process"):
                resume(killed)
        finally:
            child.kill()
    saved = max(archive.numbered(killed / "checkpoints"))
    with (killed / "episodes.csv").open("a") as log:
        log.write(f"999,{saved + 149},9,9,9,9,,,,,\n1000,1")  # past the checkpoint, one cut short
    # Both runs plan for the same steps, since the schedules follow them.
    resume(killed, episodes=saved // 8, verbose=0)
    quick(whole, 999_999, episodes=saved // 8)
    assert episodes(killed)[-1][1] > saved
    assert episodes(killed) == episodes(whole)
    assert same_weights(load_agent(killed).model, load_agent(whole).model)


def test_a_locked_folder_is_not_overwritten(tmp_path):
    quick(tmp_path)
    with RunFolder(tmp_path).locked(), pytest.raises(RuntimeError, match="Another process"):
        quick(tmp_path, 30, overwrite=True)
    assert load_agent(tmp_path).step == 60


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("nb_envs", [1, 3])
def test_a_stopped_run_goes_on_with_every_row_once(tmp_path, failure, nb_envs):
    class Stop(Callback):
        def on_step_begin(self, step, logs):
            if self.model.step >= 33:
                raise failure

    with pytest.raises(failure):
        quick(tmp_path, env="troubled:Counting-v0", nb_envs=nb_envs, callbacks=[Stop()])
    assert not (tmp_path / "summary.json").exists()
    assert resume(tmp_path, verbose=0)["steps"] == 60
    numbers, steps, _ = zip(*episodes(tmp_path), strict=True)
    assert list(numbers) == list(range(len(numbers)))
    assert list(steps) == sorted(set(steps))
    assert 12 - nb_envs <= len(steps) <= 12


def test_resume_leaves_a_finished_run_alone_and_refuses_to_go_back(tmp_path):
    summary = quick(tmp_path)
    written = (tmp_path / "summary.json").stat().st_mtime_ns
    assert resume(tmp_path) == summary
    with pytest.raises(ValueError, match="already at step 60"):
        resume(tmp_path, steps=50)
    assert (tmp_path / "summary.json").stat().st_mtime_ns == written


def test_a_run_stopped_early_by_a_callback_gets_its_summary(tmp_path):
    summary = quick(tmp_path, env="troubled:Counting-v0", callbacks=[StopAfterEpisodes(2)])
    assert (summary["steps"], summary["episodes"]) == (10, 2)


def test_a_version_1_run_folder_is_scored_plotted_and_resumed(tmp_path):
    run = shutil.copytree(FIXTURES / "v1" / "run", tmp_path / "run")
    before = episodes(run)
    assert evaluate(run, episodes=3) == json.loads((run / "summary.json").read_text())["test"]
    assert "3 test episodes" in plot(run, tmp_path / "plot.png")
    assert resume(run, steps=200, verbose=0)["steps"] == 200
    assert episodes(run)[: len(before)] == before != episodes(run)

    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(ValueError, match="newer"):
        resume(run)
