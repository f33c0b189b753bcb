"""Progress lines, windows and GIFs."""

import sys
from types import SimpleNamespace

import gymnasium as gym
import pytest
from PIL import Image
from toys import Counting, small_agent

pytestmark = pytest.mark.filterwarnings("ignore:No update ran")


def cartpole_agent():
    return small_agent(input_shape=(4,), nb_actions=2)


def test_piped_output_is_a_few_lines_and_verbose_0_is_silent(capfd):
    agent = small_agent(action_interval=50, target_model_update=10**6)
    agent.fit(Counting([50]), 20_000, verbose=1)
    output, errors = capfd.readouterr()
    _, size, *rest = output.splitlines()
    assert "MB of RAM when it holds all 500 transitions" in size
    assert [line.partition(", epsilon")[0] for line in rest] == [
        "step 10,000: score 1275",
        "step 20,000: score 1275",
    ]
    agent.fit(Counting(), 10, verbose=0)
    assert (errors, *capfd.readouterr()) == ("", "", "")
    agent.fit(Counting(), 10, verbose=2)
    assert capfd.readouterr().out.count("score 15.0") == 2


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    small_agent().fit(Counting(), 205)
    assert "205/205" in capsys.readouterr().err


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_visualize_with_no_display_says_what_to_do(monkeypatch, render_mode):
    monkeypatch.setattr("rainbow_keras.callbacks.viewer._has_display", lambda: False)
    with pytest.warns(UserWarning, match="no display.*record"):
        history = cartpole_agent().test(gym.make("CartPole-v1", render_mode=render_mode), verbose=0)
    assert history.history["episode_score"][0] > 0


def test_visualize_draws_each_step_in_a_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("rainbow_keras.callbacks.viewer._has_display", lambda: True)
    import pygame

    shown = []
    monkeypatch.setattr(
        pygame.display, "flip", lambda: shown.append(pygame.display.get_surface().get_size())
    )
    cartpole_agent().test(gym.make("CartPole-v1"), nb_max_episode_steps=3, verbose=0)
    assert shown == [(600, 400)] * 3


def test_visualize_in_a_notebook_shows_a_gif(monkeypatch):
    shown = []
    display = SimpleNamespace(display=lambda gif: shown.append(gif._repr_html_()))
    shell = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None), display=display)
    agent = cartpole_agent()
    monkeypatch.setitem(sys.modules, "IPython", shell)
    agent.test(gym.make("CartPole-v1"), verbose=0)
    assert len(shown) == 1
    assert "data:image/gif;base64,R0lGOD" in shown[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("CartPole-v1"),
        lambda: gym.make_vec("CartPole-v1", 2, "sync", render_mode="rgb_array"),
    ],
)
def test_one_call_writes_a_gif(tmp_path, make):
    gif = cartpole_agent().record(make(), tmp_path / "play.gif", nb_max_steps=6)
    with Image.open(gif) as film:
        assert film.info["duration"] > 0
        assert 1 < film.n_frames <= 6


def test_an_env_that_cannot_draw_is_refused(tmp_path):
    with pytest.raises(ValueError, match="rgb_array"):
        small_agent().record(Counting(), tmp_path / "play.gif")
