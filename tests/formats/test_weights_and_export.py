"""Weights files and .keras models."""

import json
import sys

import h5py
import keras
import numpy as np
import pytest
from gymnasium.spaces import Box
from toys import FIXTURES, Sampled, run_python, same_weights, small_agent

HEADS = {"enable_dueling_network": True, "enable_noisynet": True, "enable_c51": True}
ONE = np.ones((1, 3))


@pytest.mark.parametrize("name", ["w.h5f", "w.h5", "w.weights.h5", "w"])
def test_weights_load_under_the_name_that_saved_them(tmp_path, name):
    saved, loaded = small_agent(seed=1), small_agent(seed=2)
    saved.save_weights(str(tmp_path / name))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    loaded.load_weights(tmp_path / name)
    assert same_weights(saved.model, loaded.model)
    assert same_weights(saved.model, loaded.target_model)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        saved.save_weights(tmp_path / name)


@pytest.mark.parametrize("plain_keras", [False, True])
@pytest.mark.parametrize("other", [{"nb_actions": 4}, {"enable_dueling_network": True}])
def test_weights_of_another_architecture_change_nothing(tmp_path, other, plain_keras):
    source, path = small_agent(seed=1, **other), tmp_path / "w.weights.h5"
    (source.model if plain_keras else source).save_weights(path)
    agent = small_agent()
    with pytest.raises(ValueError, match="another architecture"):
        agent.load_weights(path)
    assert same_weights(agent.model, small_agent().model)


def test_unreadable_weights_get_plain_messages(tmp_path):
    agent, path = small_agent(), tmp_path / "w.h5f"
    with pytest.raises(FileNotFoundError, match="no weights file"):
        agent.load_weights(path)
    (tmp_path / "w.h5f.index").touch()
    with pytest.raises(ValueError, match="TensorFlow checkpoint"):
        agent.load_weights(path)
    agent.save_weights(path)
    with h5py.File(path, "r+") as file:
        file.attrs["rainbow_keras"] = '{"version": 9}'
    with pytest.raises(ValueError, match="newer"):
        agent.load_weights(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        agent.load_weights(path)


def test_version_1_weights_still_load():
    expected = json.loads((FIXTURES / "v1" / "expected.json").read_text())["weights"]
    agent = small_agent(**expected["settings"])
    agent.load_weights(FIXTURES / "v1" / "agent.weights.h5")
    np.testing.assert_allclose(agent.compute_q_values(ONE), expected["q_values"], atol=1e-5)


LOAD = """
import sys, keras, numpy
if sys.argv[2] == "import":
    from rainbow_keras import NoisyDense
print(keras.models.load_model(sys.argv[1], safe_mode=True)(numpy.ones((1, 1, 3))).numpy().tolist())
assert ("rainbow_keras" in sys.modules) == (sys.argv[2] == "import")
"""


@pytest.mark.parametrize("exported", [True, False])
def test_a_keras_file_loads_in_a_new_process_in_safe_mode(tmp_path, exported):
    agent, path = small_agent(dueling_type="max", v_min=-3, **HEADS), tmp_path / "q.keras"
    (agent.export if exported else agent.model.save)(path)
    output, _ = run_python("-c", LOAD, path, "nothing" if exported else "import")
    np.testing.assert_allclose(json.loads(output)[0], agent.compute_q_values(ONE), atol=1e-5)


@pytest.mark.parametrize("space", [Box(0, 255, (24, 24), np.uint8), Box(0, 1, (24, 24))])
@pytest.mark.filterwarnings("ignore:No update ran")
def test_an_exported_image_model_takes_the_same_window(tmp_path, space):
    agent = small_agent(input_shape=(24, 24), enable_image_layer=True, nb_actions=2)
    agent.fit(Sampled(space), 1, verbose=0)
    agent.export(tmp_path / "q.keras")
    window = space.sample()[None]
    exported = keras.models.load_model(tmp_path / "q.keras")(window[None])[0]
    np.testing.assert_allclose(exported, agent.compute_q_values(window), atol=5e-3)


FILLS_THE_DISK = """
import os, resource, signal
from pathlib import Path
from toys import small_agent
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
agent = small_agent()
writers = {
    "w.h5f": lambda path: agent.save_weights(path, overwrite=True),
    "agent.rainbow": agent.save,
    "q.keras": agent.export,
    "q.tflite": agent.export,
}
_, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
for name, write in writers.items():
    write(name)
    size = os.path.getsize(name)
    Path(name).write_text("earlier")
    for limit in (100, size // 2, size - 50):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, hard_limit))
        try:
            write(name)
        except OSError:
            print("refused")
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard_limit, hard_limit))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_write_that_fails_raises_and_leaves_the_earlier_file(tmp_path):
    output, _ = run_python("-c", FILLS_THE_DISK, cwd=tmp_path)
    assert output.count("refused") == 12
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 4
