import json
import re

import gymnasium as gym
import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from toys import ROOT, Sampled, play, run_python

from rainbow_keras import RainbowAgent

NO_TENSORFLOW = "import sys\nsys.modules.update(tensorflow=None, keras=None, rainbow_keras=None)\n"
RUN = """
import json, numpy as np
from ai_edge_litert.interpreter import Interpreter
model = Interpreter(sys.argv[1])
model.allocate_tensors()
for each in model.get_input_details():
    window = json.loads(sys.argv[2])[each["name"]]
    model.set_tensor(each["index"], np.array([window], each["dtype"]))
model.invoke()
print(model.get_tensor(model.get_output_details()[0]["index"])[0].tolist())
"""
QUICK = {"nb_steps_warmup": 0, "batch_size": 8, "jit_compile": False, "window_length": 2, "seed": 0}


@pytest.mark.parametrize(
    "head", [{"frame_differences": True}, {"enable_quantiles": True, "enable_noisynet": True}]
)
def test_litert_gives_the_agents_q_values(head, tmp_path):
    image, grid = Box(0, 255, (20, 20), np.uint8), Box(0, 9, (5, 5, 2), np.uint8)
    others = {
        "my label": Discrete(3),
        "labels": MultiDiscrete([2, 5]),
        "größe": Box(500, 900, (2,)),
    }
    space = Dict({"image": image, "grid": grid, **others}, seed=0)
    agent = RainbowAgent.for_env(Sampled(space), **QUICK | head)
    agent.fit(Sampled(space), 60, verbose=0)
    agent.export(tmp_path / "policy.tflite")
    window = [space.sample(), space.sample()]
    inputs = json.dumps({key: [np.array(frame[key]).tolist() for frame in window] for key in space})
    output, _ = run_python("-c", NO_TENSORFLOW + RUN, tmp_path / "policy.tflite", inputs)
    np.testing.assert_allclose(json.loads(output), agent.compute_q_values(window), atol=1e-4)


def lstm_torso():
    return keras.Sequential([keras.Input((2, 3)), keras.layers.Bidirectional(keras.layers.LSTM(2))])


@pytest.mark.parametrize(
    ("space", "changes"),
    [
        (Box(0, 9, (3,)), lambda: {"enable_iqn": True}),
        (Box(0, 255, (20, 20), np.uint8), dict),
        (Box(0, 9, (3,)), lambda: {"enable_recurrence": True, "window_length": 1}),
        (Box(0, 9, (3,)), lambda: {"torso": lstm_torso()}),
    ],
    ids=["vector", "image", "recurrent", "own LSTM"],
)
def test_a_litert_model_can_be_resized_to_any_batch(space, changes, tmp_path):
    agent = RainbowAgent.for_env(Sampled(space), **QUICK | changes())
    rng = np.random.default_rng(0)
    for variable in agent.model.trainable_variables:  # An untrained agent's Q-values may all be 0.
        variable.assign(rng.normal(0, 0.1, variable.shape))
    agent.export(tmp_path / "policy.tflite")
    agent.export(tmp_path / "policy.keras")
    model = Interpreter(str(tmp_path / "policy.tflite"))
    inputs = model.get_input_details()
    batches = [rng.integers(9, size=(5, *x["shape"][1:])).astype(x["dtype"]) for x in inputs]
    for details, batch in zip(inputs, batches, strict=True):
        model.resize_tensor_input(details["index"], batch.shape, strict=True)
    model.allocate_tensors()
    for details, batch in zip(inputs, batches, strict=True):
        model.set_tensor(details["index"], batch)
    model.invoke()

    in_keras = keras.saving.load_model(tmp_path / "policy.keras")
    expected = keras.tree.flatten(in_keras(batches if len(batches) > 1 else batches[0]))
    assert np.ptp(expected[0], axis=0).max() > 0
    for details, values in zip(model.get_output_details(), expected, strict=True):
        np.testing.assert_allclose(model.get_tensor(details["index"]), values, atol=1e-4)


def test_the_docs_lines_play_as_the_agent_does(tmp_path):
    env = gym.make("CartPole-v1")
    agent = RainbowAgent.for_env(env, **QUICK)
    agent.fit(env, 300, verbose=0)
    agent.export(tmp_path / "policy.tflite")
    (lines,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/deploying.md").read_text("utf-8"), re.S
    )
    output, _ = run_python("-c", NO_TENSORFLOW + lines + "print(*observation)", cwd=tmp_path)
    play(agent, env, seed=0)
    np.testing.assert_allclose(np.array(output.split(), float), env.unwrapped.state, atol=1e-5)
