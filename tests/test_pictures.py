import gymnasium as gym
import keras
import matplotlib.axes
import matplotlib.colors
import numpy as np
import pytest
from PIL import Image
from toys import Counting, Sampled, small_agent

from rainbow_keras import (
    PendulumProcessorForDQN,
    PERProportionalMemory,
    RainbowAgent,
    make_env,
    pictures,
)
from rainbow_keras.envs import pendulum_optimum
from rainbow_keras.envs.pendulum import TORQUES
from rainbow_keras.pictures.watching import play, q_values_of


def linear_agent(kernel, **settings):
    window = keras.Input((1, 3))
    layer = keras.layers.Dense(len(kernel[0]), use_bias=False)
    model = keras.Model(window, layer(keras.layers.Flatten()(window)))
    layer.set_weights([np.array(kernel)])
    return small_agent(model=model, nb_actions=len(kernel[0]), **settings)


def shown(panel):
    return panel.collections[0].get_array()


@pytest.mark.parametrize("nb_envs", [1, 3])
@pytest.mark.parametrize("action_interval", [1, 2])
def test_watched_windows_are_those_that_the_agent_acted_on(action_interval, nb_envs):
    class Noting:
        def select_action(self, q_values):
            seen.append(q_values.copy())
            return 0

    seen = []
    agent = small_agent(window_length=3, action_interval=action_interval, test_policy=Noting())
    env = gym.vector.SyncVectorEnv([lambda: Counting((6,))] * nb_envs)
    q_values = q_values_of(agent, play(agent, env, 0, 99).windows)
    np.testing.assert_allclose(q_values, np.repeat(seen[::nb_envs], action_interval, 0), atol=1e-5)


def test_the_value_map_shows_the_best_q_value_and_its_action(tmp_path):
    agent = linear_agent([[0, 0, -9], [0, 1, 0], [1, 0, 0]])  # Q = (time, episode, -9)
    options = {"axes": (2, 1), "limits": [(0, 63), (0, 126)], "axis_names": ["$x_", "$y"]}
    picture = pictures.value_map(agent, Counting(), tmp_path / "map.svg", **options)
    time, episode = np.meshgrid(np.arange(64), 2 * np.arange(64), indexing="ij")
    value, policy = map(shown, picture.figure.axes[:2])
    np.testing.assert_allclose(value, np.maximum(time, episode))
    assert (policy == (episode > time)).all()
    assert "$x_" in picture.path.read_text("utf-8")


def test_the_true_pendulum_values_are_what_their_policy_earns():
    angle, speed = pendulum_optimum.grid(120, 101)
    values = pendulum_optimum.best_q_values(angle, speed, 0.95).max(axis=0)
    env, total = gym.make("Pendulum-v1").unwrapped, 0
    env.reset(seed=0)
    env.state = np.array([angle[10, 50], speed[10, 50]])
    for step in range(150):
        now = (env.state[0] + np.pi) % (2 * np.pi) - np.pi
        best = pendulum_optimum.action_values(now, env.state[1], 0.95 * values).argmax()
        total += 0.95**step * env.step([TORQUES[best]])[1]
    assert total == pytest.approx(values[10, 50], rel=0.02)


def test_the_pendulum_map_undoes_the_articles_reward_scaling(tmp_path):
    kernel = [[10] * 5, [0] * 5, [0] * 5]  # 10 when upright: a reward of 1 for ever, at gamma 0.9
    agent = linear_agent(kernel, gamma=0.9, processor=PendulumProcessorForDQN())
    panels = pictures.pendulum_map(agent, tmp_path / "map.png").figure.axes
    learned, true = shown(panels[0]), shown(panels[2])
    assert (learned[30, 25], learned[0, 25]) == pytest.approx((0, -220), abs=1e-3)
    assert true[30, 25] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("head", ["enable_c51", "enable_quantiles"])
def test_each_actions_bars_are_a_distribution_around_its_q_value(head, tmp_path):
    agent, state = small_agent(**{head: True}), [[1, 2, 3]]
    panels = pictures.returns(agent, state, tmp_path / "returns.png").figure.axes
    for panel, q_value in zip(panels, agent.compute_q_values(state), strict=True):
        places, chances = np.array(
            [(bar.get_center()[0], bar.get_height()) for bar in panel.patches]
        ).T
        assert (chances.sum(), places @ chances) == pytest.approx((1, q_value), abs=0.05)


def test_value_and_advantages_add_up_to_the_q_values(tmp_path):
    agent = linear_agent([[0, 0, 0], [0, 0, 0], [1, 2, 6]])
    above, below = pictures.advantages(agent, Counting(), tmp_path / "a.png").figure.axes
    assert above.lines[0].get_ydata().tolist() == [0, 3, 6, 9, 12]
    assert [line.get_ydata()[1] for line in below.lines] == [-2, -1, 3]


def test_the_share_of_the_highest_priorities(tmp_path):
    memory = PERProportionalMemory(10)
    for _ in range(10):
        memory.add([0], 0, 0, [0], 0)
    memory.update(memory.sample(10), [1] * 9 + [27])
    panels = pictures.priorities(memory, tmp_path / "p.png").figure.axes
    assert panels[1].get_title() == "The top tenth holds 75%"


@pytest.mark.parametrize("enable_c51", [False, True])
def test_the_chart_moves_beside_the_game(enable_c51, tmp_path):
    agent = small_agent(input_shape=(4,), nb_actions=2, enable_c51=enable_c51)
    gif = pictures.film(agent, make_env("CartPole-v1"), tmp_path / "film.gif", nb_max_steps=6)
    with Image.open(gif) as frames:
        first = np.array(frames.convert("L"), int)
        frames.seek(5)
        assert np.abs(np.array(frames.convert("L")) - first)[:, 320:].max() > 50


class Masked(Counting):
    """Action 2 is never legal, and action 1 is illegal at the given times."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(self, way="info", illegal_times=()):
        super().__init__()
        self.way = way
        self.illegal_times = illegal_times
        if way == "method":
            self.action_masks = self.mask
        if way == "observation":
            parts = {"vector": self.observation_space, "action_mask": gym.spaces.MultiBinary(3)}
            self.observation_space = gym.spaces.Dict(parts)

    def mask(self):
        return np.array([1, self.time not in self.illegal_times, 0], np.int8)

    def observe(self):
        vector = super().observe()
        if self.way == "observation":
            return {"vector": vector, "action_mask": self.mask()}
        return vector

    def info(self):
        return {"action_mask": self.mask()} if self.way == "info" else {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)


def agent_that_likes_later_actions(env, **changes):
    """Its Q-values are 0, 1 and 2 in every state, or rise likewise under C51."""
    plain = {"enable_c51": False, "enable_dueling_network": False, "scale_returns": False}
    agent = RainbowAgent.for_env(env, seed=0, jit_compile=False, **plain | changes)
    *_, kernel, bias = agent.model.trainable_variables
    kernel.assign(np.zeros(kernel.shape))
    bias.assign(np.linspace(0, 2, bias.shape[0]))
    return agent


@pytest.mark.parametrize("way", ["info", "observation", "method"])
def test_an_illegal_action_is_never_shown_as_the_best(way, tmp_path):
    constant, varying = Masked(way), Masked(way, illegal_times=(1, 3))
    agent, out = agent_that_likes_later_actions(constant), tmp_path / "out.svg"

    value, policy = map(shown, pictures.value_map(agent, constant, out).figure.axes[:2])
    assert policy.shape == (64, 64)
    assert (value == 1).all() and (policy == 1).all()
    value, policy = map(shown, pictures.value_map(agent, varying, out).figure.axes[:2])
    assert value.tolist() == policy.tolist() == [1, 0, 1, 0, 1] * 5

    above, below = pictures.advantages(agent, varying, out).figure.axes
    assert above.lines[0].get_ydata().tolist() == [0.5, 0, 0.5, 0, 0.5]
    np.testing.assert_array_equal(below.lines[1].get_ydata(), [0.5, np.nan, 0.5, np.nan, 0.5])
    assert np.isnan(below.lines[2].get_ydata()).all()


@pytest.mark.parametrize("enable_c51", [False, True])
def test_a_film_draws_only_legal_actions(enable_c51, tmp_path, monkeypatch):
    def draw_artist(panel, artist):
        if enable_c51:
            drawn.append(np.isfinite(artist.get_ydata()).any())
        else:
            is_orange = artist.get_facecolor() == matplotlib.colors.to_rgba("C1")
            drawn.append("best" if is_orange else artist.get_visible())

    drawn = []
    monkeypatch.setattr(matplotlib.axes.Axes, "draw_artist", draw_artist)
    env = Masked(illegal_times=(1,))
    agent = agent_that_likes_later_actions(env, enable_c51=enable_c51)
    pictures.film(agent, env, tmp_path / "film.gif", nb_max_steps=2)
    best = True if enable_c51 else "best"
    assert drawn == [True, best, False, best, False, False]


@pytest.mark.parametrize("way", ["info", "observation"])
def test_an_illegal_action_gets_no_distribution(way, tmp_path):
    env = Masked(way)
    observation, info = env.reset()
    agent = agent_that_likes_later_actions(env, enable_c51=True)
    picture = pictures.returns(agent, [observation], tmp_path / "out.svg", **info)
    assert [bool(panel.patches) for panel in picture.figure.axes] == [True, True, False]


def test_combinations_are_drawn_as_actions_under_a_mask_for_each_dimension(tmp_path):
    mask = (np.int8([0, 1]), np.int8([1, 0]))  # Only (1, 0) is legal, and its index is 2.

    class TwoChoices(Sampled):
        def action_masks(self):
            return mask

    env = TwoChoices(gym.spaces.Box(0, 1, (2,)), gym.spaces.MultiDiscrete([2, 2]))
    agent = agent_that_likes_later_actions(env, enable_c51=True, action_combinations=(2, 2))
    assert (shown(pictures.value_map(agent, env, tmp_path / "map.png").figure.axes[1]) == 2).all()
    picture = pictures.returns(agent, [np.zeros(2)], tmp_path / "out.svg", action_mask=mask)
    assert [bool(panel.patches) for panel in picture.figure.axes] == [False, False, True, False]


def test_what_cannot_be_drawn_is_refused_with_the_cause(tmp_path):
    agent, out = small_agent(), tmp_path / "out.png"
    grid = small_agent(input_shape=(2, 2), nb_actions=2), Sampled(gym.spaces.Box(0, 1, (2, 2)))
    for call, cause in [
        (lambda: pictures.value_map(*grid, out), "vectors"),
        (lambda: pictures.value_map(agent, Counting(), out, axes=(0, 3)), "limit is 2"),
        (lambda: pictures.value_map(agent, Counting(), out, limits=(0, 1)), "x low"),
        (lambda: pictures.pendulum_map(agent, out), "five torques"),
        (lambda: pictures.returns(agent, [[1, 2, 3]], out), "enable_c51"),
        (lambda: pictures.advantages(agent, Counting(), out, action_names="abc"), "3 names"),
        (lambda: pictures.advantages(agent, Counting(), tmp_path / "out.jpg"), ".png"),
        (lambda: pictures.priorities(agent.memory, out), "no priorities"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert not list(tmp_path.iterdir())
