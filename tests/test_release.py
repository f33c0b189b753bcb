"""Programs and files from a release keep working. The release's own code made the fixtures."""

import json
import shutil
import zipfile

import games  # noqa: F401  (registers the env of a stored run)
import gymnasium as gym
import numpy as np
import pytest
import surface
from stored import AGENTS, observed
from toys import FIXTURES, Counting, Sampled, everything_in, run_python

from rainbow_keras import RainbowAgent
from rainbow_keras.experiments import PRESETS, evaluate, resume, tune
from rainbow_keras.experiments.recipe import RUN_KEYS

V1, V2, V3 = FIXTURES / "v1", FIXTURES / "v2", FIXTURES / "v3"
RELEASES = [json.loads((folder / "surface.json").read_text()) for folder in (V1, V3)]
EXPECTED_3 = json.loads((V3 / "agents.json").read_text())
EXPECTED = json.loads((V1 / "for_env.json").read_text())
EXPECTED_2 = json.loads((V2 / "expected.json").read_text())
# Each has its upgrade step in the changelog.
NEW_DEFAULTS = {("rainbow_keras.DiscreteActionProcessor", "bins"): "None"} | {
    ("rainbow_keras.AtariEnvs", name): "None" for name in ("sticky_actions", "max_idle_steps")
}
# These had no default, so no released call leaves them out.
NEW_DEFAULTS |= {
    (f"rainbow_keras.{agent}Agent.fit", "nb_steps"): "None" for agent in ("Rainbow", "DQN")
}
ONE, POLE = np.ones((1, 3)), np.array([[0.02, -0.3, 0.05, 0.4]])


@pytest.mark.parametrize("release", RELEASES, ids=["0.1", "0.3"])
def test_every_released_call_still_binds_with_the_same_defaults(release):
    today = surface.names()
    for name, released in release["names"].items():
        assert name in today
        if released is None:
            continue
        released = [[*a[:2], NEW_DEFAULTS.get((name, a[0]), a[2])] for a in released]
        positional = [a for a in released if a[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(positional)] == positional, name
        assert all(argument in today[name] for argument in released), name
        added = [a for a in today[name] if a not in released]
        assert all(default is not None or "VAR" in kind for _, kind, default in added), name


@pytest.mark.parametrize("release", RELEASES, ids=["0.1", "0.3"])
def test_every_released_flag_setting_and_preset_remains(release):
    assert release["flags"].items() <= json.loads(json.dumps(surface.flags())).items()
    assert release["settings"].items() <= surface.settings().items()
    assert set(release["presets"]) <= set(PRESETS)
    assert set(release["run_keys"]) <= set(RUN_KEYS)


def test_a_for_env_checkpoint_opens_whole_and_learns_on_as_it_did():
    expected, agent = EXPECTED["for_env"], RainbowAgent.load(V1 / "for_env.rainbow")
    assert expected["settings"].items() <= agent.get_config().items()
    np.testing.assert_allclose(agent.compute_q_values(ONE), expected["q_values"], atol=1e-4)
    target_q_values = agent.target_model(ONE[None])[0]
    np.testing.assert_allclose(target_q_values, expected["target_q_values"], atol=1e-4)
    assert agent.memory.priorities.tolist() == expected["priorities"]
    assert everything_in(agent.memory).windows.tolist() == expected["windows"]
    assert agent.nb_updates == int(agent.optimizer.iterations) == expected["updates"]
    agent.fit(Counting(), 40, verbose=0)
    later = expected["q_values_40_steps_later"]
    np.testing.assert_allclose(agent.compute_q_values(ONE), later, atol=0.01)


def test_for_env_takes_the_weights_of_a_released_for_env_agent_and_learns_on():
    agent = RainbowAgent.for_env(
        Counting(), dense_units=4, nb_steps_warmup=0, batch_size=8, jit_compile=False
    )
    agent.fit(Counting(), 30, verbose=0)
    with pytest.raises(ValueError, match="another architecture"):
        agent.load_weights(V1 / "agent.weights.h5")
    assert agent.scale_returns
    agent.load_weights(V1 / "for_env.weights.h5")
    expected = json.loads((V1 / "for_env_weights.json").read_text())
    np.testing.assert_allclose(agent.compute_q_values(ONE), expected, atol=1e-4)
    agent.fit(Counting(), 30, verbose=0)
    assert (agent.step, len(agent.memory)) == (60, 60)
    assert not np.allclose(agent.compute_q_values(ONE), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("for_env", "for_env.rainbow"),
        ("masked", "masked.rainbow"),
        ("run", "run/checkpoints/step-000002500.rainbow"),
    ],
)
def test_version_2_checkpoints_open_whole(name, path):
    agent, expected = RainbowAgent.load(V2 / path), EXPECTED_2[name]
    state, batch = ONE if name == "masked" else POLE, everything_in(agent.memory)
    np.testing.assert_allclose(agent.compute_q_values(state), expected["q_values"], atol=1e-4)
    target_q_values = agent.target_model(state[None])[0]
    np.testing.assert_allclose(target_q_values, expected["target_q_values"], atol=1e-4)
    assert (agent.step, len(agent.memory)) == (expected["step"], expected["transitions"])
    assert agent.nb_updates == int(agent.optimizer.iterations) == expected["updates"]
    sums = {column: np.sum(getattr(batch, column), dtype=float) for column in expected["sums"]}
    assert sums == pytest.approx(expected["sums"])
    np.testing.assert_equal(batch.transitions.next_illegal_actions, expected.get("forbidden"))


def test_a_version_2_checkpoint_learns_on_as_it_did():
    agent = RainbowAgent.load(V2 / "for_env.rainbow", jit_compile=False)
    agent.fit(gym.make("CartPole-v1"), 40, verbose=0)
    later = EXPECTED_2["for_env"]["q_values_40_steps_later"]
    np.testing.assert_allclose(agent.compute_q_values(POLE), later, rtol=1e-3)


def test_for_env_takes_the_weights_of_the_second_release():
    agent = RainbowAgent.for_env(gym.make("CartPole-v1"))
    agent.load_weights(V2 / "for_env.weights.h5")
    expected = EXPECTED_2["for_env"]["q_values"]
    np.testing.assert_allclose(agent.compute_q_values(POLE), expected, atol=1e-4)


def test_a_run_of_the_second_release_scores_the_same_and_goes_on(tmp_path):
    run = shutil.copytree(V2 / "run", tmp_path / "run")
    assert evaluate(run)["scores"] == EXPECTED_2["run"]["scores"]
    assert resume(run, steps=2_600, verbose=0, jit_compile=False)["steps"] == 2_600


def test_version_3_checkpoints_and_version_2_weights_open_whole():
    expected = json.loads((FIXTURES / "v3" / "expected.json").read_text())
    agent = RainbowAgent.load(FIXTURES / "v3" / "for_env.rainbow")
    fresh = RainbowAgent.for_env(Counting(), **expected["changes"])
    fresh.load_weights(FIXTURES / "v3" / "for_env.weights.h5")
    for each in (agent, fresh):
        np.testing.assert_allclose(each.compute_q_values(ONE), expected["q_values"], atol=1e-4)
    assert int(agent.optimizer.iterations) == expected["updates"]
    assert everything_in(agent.memory).rewards.tolist() == expected["rewards"]


LOAD = """
import sys, keras, numpy
from rainbow_keras import NoisyDense
models = [keras.models.load_model(path, safe_mode=True) for path in sys.argv[1:]]
print([model(numpy.ones((1, 1, 3))).numpy()[0].tolist() for model in models])
"""


def test_keras_files_load_once_noisy_dense_is_imported():
    names = ("c51.keras", "quantiles.keras")
    output, _ = run_python("-c", LOAD, *(V1 / name for name in names))
    assert json.loads(output) == [pytest.approx(EXPECTED[name], abs=1e-4) for name in names]


def test_for_env_takes_the_second_releases_weights_for_images():
    expected = json.loads((V2 / "images.json").read_text())
    env = Sampled(gym.spaces.Box(0, 255, (16, 16), np.uint8))
    agent = RainbowAgent.for_env(env, **expected["changes"])
    agent.load_weights(V2 / "images.weights.h5")
    found = agent.compute_q_values(np.full((2, 16, 16), 99, np.uint8))
    np.testing.assert_allclose(found, expected["q_values"], atol=1e-4)


def test_a_version_2_run_folder_scores_the_same_and_goes_on(tmp_path):
    run = shutil.copytree(FIXTURES / "v3" / "run", tmp_path / "run")
    assert evaluate(run) == json.loads((run / "summary.json").read_text())["test"]
    assert resume(run, steps=60, verbose=0)["steps"] == 60
    assert (
        (run / "strength.csv")
        .read_text()
        .startswith((FIXTURES / "v3/run/strength.csv").read_text())
    )


def assert_acts_as_stored(agent, name):
    found = observed(agent, AGENTS[name]()[0])
    assert found["actions"] == EXPECTED_3[name]["actions"]
    np.testing.assert_allclose(found["outputs"], EXPECTED_3[name]["outputs"], atol=1e-4)


@pytest.mark.parametrize("name", AGENTS)
def test_each_kind_of_agent_from_the_third_release_acts_and_learns_on_as_it_did(name, monkeypatch):
    # That release gave a growing support's new atoms less probability, which is no part of a file.
    monkeypatch.setattr("rainbow_keras.learning.scaling.output_layers._SMALL_STEP_PENALTY", 6.0)
    agent, expected = RainbowAgent.load(V3 / f"{name}.rainbow"), EXPECTED_3[name]
    assert_acts_as_stored(agent, name)
    assert (agent.nb_updates, len(agent.memory)) == (expected["updates"], expected["stored"])
    assert everything_in(agent.memory).rewards.sum() == pytest.approx(expected["reward_sum"])

    agent = RainbowAgent.load(V3 / f"{name}.rainbow")
    agent.fit(AGENTS[name]()[0], 20, verbose=0)
    later = observed(agent, AGENTS[name]()[0])["outputs"]
    np.testing.assert_allclose(later, expected["outputs_20_steps_later"], rtol=0.01, atol=0.01)


@pytest.mark.parametrize("name", AGENTS)
def test_for_env_takes_each_kind_of_weights_from_the_third_release(name):
    env, changes = AGENTS[name]()
    agent = RainbowAgent.for_env(env, **changes)
    agent.load_weights(V3 / f"{name}.weights.h5")
    assert_acts_as_stored(agent, name)


def test_a_version_1_tuning_gives_its_report_again_without_training(tmp_path):
    pytest.importorskip("optuna")
    folder = shutil.copytree(V3 / "tuning", tmp_path / "tuning")
    stored = json.loads((folder / "report.json").read_text())
    ranges = {"gamma": [0.5, 0.9], "learning_rate": (1e-3, 1e-1)}
    changes = {"env": "CartPole-v1", "steps": 40, "test_episodes": 2, "nb_steps_warmup": 10}
    changes |= {"batch_size": 4, "train_interval": 2, "memory_max_size": 40, "nb_atoms": 3}
    changes |= {"hidden_layers": [2], "dense_units": 2, "layer_norm": False, "jit_compile": False}
    report = tune("rainbow", folder, trials=2, seeds=2, ranges=ranges, verbose=0, **changes)
    assert report["best"] == stored["best"] == {"gamma": 0.9, "learning_rate": 0.001001}
    assert report["fresh_scores"] == stored["fresh_scores"]
    assert not list(folder.rglob("log.txt"))


def test_the_settings_of_any_release_build_the_agent_that_their_weights_fit():
    with zipfile.ZipFile(V2 / "for_env.rainbow") as stored:
        config = json.loads(stored.read("manifest.json"))["state"]["settings"]
    assert "bfloat16" in config
    agent = RainbowAgent.from_config(config)
    agent.load_weights(V2 / "for_env.weights.h5")
    expected = EXPECTED_2["for_env"]["q_values"]
    np.testing.assert_allclose(agent.compute_q_values(POLE), expected, atol=1e-4)
    assert RainbowAgent.from_config(agent.get_config()).get_config() == agent.get_config()


def test_a_version_4_checkpoint_opens_with_its_explorer_and_learns_on():
    expected = json.loads((FIXTURES / "v4" / "expected.json").read_text())
    agent = RainbowAgent.load(FIXTURES / "v4" / "explorer.rainbow")
    state = np.full((1, 4), 0.1, np.float32)
    assert (agent.step, len(agent.memory)) == (expected["step"], expected["nb_stored"])
    np.testing.assert_allclose(agent.compute_q_values(state), expected["q_values"], rtol=1e-4)
    novelty = agent._trainer.explorer.values(state)
    np.testing.assert_allclose(novelty, expected["explorer_values"], rtol=1e-4)
    nb_updates = agent.nb_updates
    agent.fit(gym.make("CartPole-v1"), 20, verbose=0)
    assert agent.nb_updates > nb_updates
