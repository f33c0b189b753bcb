"""Env arguments, wrappers, and objects of the user's own, in run folders and sweeps."""

import json

import keras
import pytest
from rl.core import Processor
from runs import QUICK, QUICK_FLAGS, episodes
from toys import Counting

from rainbow_keras import cli
from rainbow_keras.experiments import evaluate, load_agent, resume, sweep, train
from rainbow_keras.experiments.sweeps import workers
from rainbow_keras.memory import ram


def own_things():
    class Halving(Processor):
        def process_reward(self, reward):
            return reward / 2

    def torso():
        return keras.Sequential([keras.Input((1, 3)), keras.layers.Dense(7)])

    return {"env": lambda: Counting([4]), "processor": Halving(), "torso": torso}


def test_a_config_file_and_flags_shape_the_env(tmp_path):
    (tmp_path / "c.toml").write_text(
        'env = "troubled:Counting-v0"\nnb_envs = 2\nvectorization_mode = "async"\n'
        'wrappers = [["ClipReward", {max_reward = 2}]]\n[env_arguments]\nlengths = [3]\n'
    )
    flags = ["--steps=30", "--set=env_arguments.name=4", f"--config={tmp_path}/c.toml"]
    assert cli.main(["train", "dqn", *QUICK_FLAGS, *flags, f"--out={tmp_path}/run"]) == 0
    assert {score for *_, score in episodes(tmp_path / "run")} == {1 + 2 + 3}
    assert evaluate(tmp_path / "run")["mean"] == 6
    batch = load_agent(tmp_path / "run", include_memory=True).memory.sample(99)
    assert (set(batch.states[:, 0, 0]), batch.rewards.max()) == ({4}, 2)


def test_a_factory_a_torso_and_a_processor_are_trained_and_asked_for_again(tmp_path):
    own = own_things()
    assert (
        train("dqn", tmp_path, steps=40, nb_envs=2, verbose=0, **QUICK | own)["test"]["mean"] == 10
    )
    with pytest.raises(ValueError, match=r"env=\.\.\., processor=\.\.\., torso="):
        resume(tmp_path, steps=48)
    assert resume(tmp_path, steps=48, verbose=0, **own)["episodes"] == 12
    assert evaluate(tmp_path, **own)["mean"] == 10
    agent = load_agent(tmp_path, include_memory=True, **own)
    assert agent.model.weights[0].shape == (3, 7)
    assert agent.memory.sample(99).rewards.max() == 2


def test_a_sweep_takes_them_to_its_processes(tmp_path):
    failures = sweep("dqn", tmp_path, seeds=1, steps=40, verbose=0, **QUICK | own_things())
    assert failures == {tmp_path / "dqn" / "seed-0": None}
    assert len(episodes(*failures)) == 10


def test_a_run_ends_at_its_wall_clock_limit_and_goes_on_with_a_higher_one(tmp_path):
    options = {"env": "troubled:Counting-v0", "steps": 10**9, "max_minutes": 0.01}
    summary = train("dqn", tmp_path, verbose=0, **QUICK | options)
    assert summary["test"]["mean"] == 15
    assert resume(tmp_path) == summary
    later = resume(tmp_path, max_minutes=0, steps=summary["steps"] + 5, verbose=0)
    assert later["steps"] == summary["steps"] + 5
    assert json.loads((tmp_path / "run.json").read_text())["machines"][0]["device"] in (
        "CPU",
        "GPU",
    )


def test_a_sweeps_jobs_share_the_ram_and_the_gpu(monkeypatch):
    environment = workers.Workers(1, nb_jobs=2, pickled_own=b"")._environment
    assert environment["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
    most = int(0.6 * ram.available_bytes())
    ram.require_room(1, most)
    monkeypatch.setenv(ram.RAM_SHARE, environment[ram.RAM_SHARE])
    with pytest.raises(MemoryError, match="fewer --jobs"):
        ram.require_room(1, most)


def test_on_windows_children_get_time_to_save(monkeypatch):
    calls = []

    class Child:
        def wait(self, seconds):
            calls.append("wait")

        def terminate(self):
            calls.append("terminate")

    pool = workers.Workers(1, 1, b"")
    pool._children.append(Child())
    monkeypatch.setattr(workers.platform, "system", lambda: "Windows")
    pool.stop()
    assert calls == ["wait", "terminate"]
