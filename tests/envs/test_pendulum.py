import numpy as np
import pytest
from PIL import Image, ImageDraw
from toys import everything_in, small_agent

from rainbow_keras import PendulumProcessorForDQN, make_env


def test_five_torques():
    assert [PendulumProcessorForDQN().process_action(i) for i in range(5)] == [
        [-2],
        [-1],
        [0],
        [1],
        [2],
    ]


def test_rewards_follow_the_articles_code_not_its_comment():
    processor = PendulumProcessorForDQN()
    assert [processor.process_reward(raw) for raw in (-16.5, -11, 0)] == [-0.5, 0, 1]
    processor.mode = "test"
    assert processor.process_reward(-16.5) == -16.5
    with pytest.raises(ValueError, match="Did you mean 'test'"):
        processor.mode = "testing"


@pytest.mark.parametrize("angle", [0, 1, np.pi / 2, 3, -2])
def test_the_drawing_is_a_black_rod_and_a_red_hub_in_grey(angle):
    picture = Image.new("RGB", (84, 84), "white")
    pen = ImageDraw.Draw(picture)
    pen.line([(42 - 31.5 * np.sin(angle), 42 - 31.5 * np.cos(angle)), (42, 42)], "black")
    pen.ellipse([39.375, 39.375, 44.625, 44.625], "red", "black")
    observation = np.array([np.cos(angle), np.sin(angle), 0])
    drawn = PendulumProcessorForDQN(enable_image=True).process_observation(observation)
    np.testing.assert_array_equal(drawn, np.asarray(picture.convert("L")) / 255)


@pytest.mark.filterwarnings("ignore:No update ran")
def test_replay_holds_the_drawings_as_bytes_and_the_model_sees_them_unchanged():
    processor = PendulumProcessorForDQN(enable_image=True)
    settings = {"input_shape": (84, 84), "enable_image_layer": True, "window_length": 2}
    agent = small_agent(nb_actions=5, processor=processor, **settings)
    agent.fit(make_env("Pendulum-v1"), 5, verbose=0)
    window = everything_in(agent.memory).states[-1]
    assert window.dtype == np.uint8
    assert set(window.ravel()) == {0, 76, 255}
    expected = agent.model(window[None] / 255)[0]
    np.testing.assert_allclose(agent.compute_q_values(window / 255), expected, atol=1e-5)
