import keras
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text
from toys import Sampled

from rainbow_keras import RainbowAgent

QUICK = {"nb_steps_warmup": 0, "batch_size": 4, "jit_compile": False, "seed": 0}
MINIGRID = Dict(direction=Discrete(4), image=Box(0, 255, (7, 7, 3), np.uint8), mission=Text(9))


def kernels(agent):
    return [tuple(x.kernel.shape) for x in agent.layers if isinstance(x, keras.layers.Conv2D)]


@pytest.mark.parametrize(
    ("shape", "changes", "expected"),
    [
        ((10, 10, 4), {}, [(3, 3, 4, 16)]),
        ((4, 10, 10), {"window_length": 2}, [(3, 3, 8, 16)]),
        ((10, 10, 4), {"grid_encoder": [[8, 5, 1]]}, [(5, 5, 4, 8)]),
        ((10, 10, 4), {"grid_encoder": None}, []),
        ((10, 10), {}, []),
        ((3, 3, 2), {}, []),
    ],
)
def test_a_grid_gets_a_convolution(shape, changes, expected):
    assert kernels(RainbowAgent.for_env(Sampled(Box(0, 1, shape, bool)), **changes)) == expected


def test_what_looks_like_a_table_is_convolved_when_the_user_says_so():
    env = Sampled(Dict(screen=Box(-1, 1, (20, 20)), label=Discrete(2)))
    assert not kernels(RainbowAgent.for_env(env))
    assert len(kernels(RainbowAgent.for_env(env, enable_image_layer=True))) == 3


def test_text_is_left_out_by_the_argument_that_the_error_names(tmp_path):
    env = Sampled(MINIGRID)
    with pytest.raises(ValueError, match=r"leave_out=\['mission'\]"):
        RainbowAgent.for_env(env)
    agent = RainbowAgent.for_env(env, leave_out=["mission"], **QUICK)
    agent.fit(env, 30, verbose=0)
    assert agent.nb_updates and kernels(agent) == [(3, 3, 3, 16)]
    agent.save(tmp_path / "agent")
    observation = MINIGRID.sample()
    assert RainbowAgent.load(tmp_path / "agent").act(observation) == agent.act(observation)


@pytest.mark.parametrize("names", [["mision"], ["direction", "image", "mission"]])
def test_leaving_out_nothing_known_or_everything_is_refused(names):
    with pytest.raises(ValueError, match="'direction', 'image', 'mission'"):
        RainbowAgent(observation_space=MINIGRID, nb_actions=2, leave_out=names)


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 255), (np.float32, 1)])
@pytest.mark.parametrize("colours", [(), (3,)])
def test_frame_differences_are_the_changes_times_four_and_the_newest_frame(dtype, unit, colours):
    space = Box(0, unit, (12, 12, *colours), dtype)
    images = {"enable_image_layer": True, "window_length": 3, "frame_differences": True}
    agent = RainbowAgent(observation_space=space, nb_actions=2, **images)
    first = next(x for x in agent.layers if isinstance(x, keras.layers.Conv2D))
    window = np.array([np.full(space.shape, unit * level) for level in (0.2, 1, 0.4)], dtype)
    seen = keras.Model(agent.model.input, first.input)(window[None])
    expected = np.repeat([4 * 0.8, 4 * -0.6, 0.4], colours[0] if colours else 1)
    np.testing.assert_allclose(seen[0, 5, 5], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"window_length": 1}, "window_length of 2"),
        ({"invert_image": True}, "Drop invert_image"),
        ({"enable_image_layer": False}, "holds none"),
        ({"torso": keras.Sequential([keras.layers.Flatten()])}, "built-in network"),
    ],
)
def test_frame_differences_are_refused_where_they_would_do_nothing(changes, cause):
    images = {"input_shape": (12, 12), "enable_image_layer": True, "window_length": 2}
    with pytest.raises(ValueError, match=cause):
        RainbowAgent(nb_actions=2, frame_differences=True, **images | changes)


@pytest.mark.parametrize("save", ["save", "save_weights"])
def test_weights_that_saw_differences_fit_only_an_agent_that_does(save, tmp_path):
    images = {"input_shape": (12, 12), "enable_image_layer": True, "window_length": 2}
    moving, still = (
        RainbowAgent(nb_actions=2, frame_differences=on, **images) for on in (True, False)
    )
    for saver, other in ((moving, still), (still, moving)):
        path = tmp_path / str(saver.config.frame_differences)
        getattr(saver, save)(path)
        saver.load_weights(path)
        with pytest.raises(ValueError, match="trained with frame_differences="):
            other.load_weights(path)
