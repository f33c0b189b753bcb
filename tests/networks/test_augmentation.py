"""Random shifts move the images of an update, and no others."""

import itertools

import numpy as np
import pytest
from gymnasium.spaces import Box
from toys import Sampled, run_export, same_weights

from rainbow_keras import RainbowAgent
from rainbow_keras.networks.augmentation import RandomShift, augmentation

IMAGE = np.arange(6 * 7 * 2, dtype=np.float32).reshape(6, 7, 2)
SPACE = Box(0, 255, (16, 16), np.uint8)


def trained(**changes):
    small = {"hidden_layers": [8], "batch_size": 4, "nb_steps_warmup": 8, "jit_compile": False}
    agent = RainbowAgent.for_env(Sampled(SPACE), seed=0, **small | changes)
    agent.fit(Sampled(SPACE), 30, verbose=0)
    return agent


@pytest.fixture(scope="module")
def agent():
    return trained(random_shift=2)


def test_the_shifts_are_the_crops_of_an_image_that_is_padded_with_its_edge():
    padded = np.pad(IMAGE, [(2, 2), (2, 2), (0, 0)], "edge")
    corners = itertools.product(range(5), repeat=2)
    crops = {padded[top : top + 6, left : left + 7].tobytes() for top, left in corners}
    with augmentation():
        shifted = np.array(RandomShift(2)(np.array([IMAGE] * 400)))
    assert {image.tobytes() for image in shifted} == crops


def test_nothing_moves_outside_an_update():
    assert np.array_equal(RandomShift(2)(IMAGE[None], training=True)[0], IMAGE)


def test_each_update_draws_new_shifts_for_both_networks(agent):
    networks = (agent._learner.online, agent._learner.target)
    for network in networks:
        (layer,) = [each for each in network.all_layers if isinstance(each, RandomShift)]
        nb_draws = layer.seed_generator.state.numpy()[1]
        assert nb_draws >= agent.nb_updates > 0


def test_a_loaded_agent_goes_on_with_the_same_shifts(agent, tmp_path):
    agent.save(tmp_path / "agent")
    loaded = RainbowAgent.load(tmp_path / "agent")
    for each in (agent, loaded):
        each.fit(Sampled(SPACE), 20, verbose=0)
    assert same_weights(agent.model, loaded.model)


def test_an_export_gives_the_agents_q_values(agent, tmp_path):
    window = [SPACE.sample()]
    agent.export(tmp_path / "agent.keras")
    exported = run_export(tmp_path / "agent.keras", window)
    np.testing.assert_allclose(np.ravel(exported), agent.compute_q_values(window), atol=1e-5)


def test_shifts_are_refused_where_there_is_no_image():
    with pytest.raises(ValueError, match="enable_image_layer"):
        RainbowAgent.for_env(Sampled(Box(0, 1, (3,))), random_shift=2)
