"""A film shows real frames, and leaves the process as it was."""

import os

import numpy as np
import pytest
from PIL import Image
from runs import QUICK
from toys import small_agent
from troubled import DrawsIfMadeTo, DrawsRegardless

from rainbow_keras.experiments import evaluate, train


def brightness(path):
    with Image.open(path) as film:
        return np.asarray(film.convert("L")).mean()


@pytest.mark.parametrize("driver", [None, "dummy"])
def test_with_no_display_frames_are_real_and_no_variable_changes(tmp_path, monkeypatch, driver):
    monkeypatch.setattr("rainbow_keras.callbacks.viewer._has_display", lambda: False)
    monkeypatch.setenv("SDL_VIDEODRIVER", driver or "")
    if driver is None:
        monkeypatch.delenv("SDL_VIDEODRIVER")
    agent, before = small_agent(), dict(os.environ)
    assert brightness(agent.record(DrawsIfMadeTo("rgb_array"), tmp_path / "a.gif")) == 200
    assert dict(os.environ) == before


def test_an_env_that_was_not_made_to_draw_gets_a_message(tmp_path, monkeypatch):
    agent, env = small_agent(), DrawsIfMadeTo()
    with pytest.raises(ValueError, match="render_mode='rgb_array'"):
        agent.record(env, tmp_path / "a.gif")
    assert env.render_mode is None
    monkeypatch.setattr("rainbow_keras.callbacks.viewer.in_notebook", lambda: True)
    with pytest.warns(UserWarning, match="Nothing is shown.*render_mode"):
        assert agent.test(env, verbose=0).history["episode_score"] == [15]


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_an_error_in_render_is_shown_beside_our_message(tmp_path, render_mode):
    class LacksAFont(DrawsIfMadeTo):
        def render(self):
            raise LookupError("no font is installed")

    with pytest.raises((ValueError, LookupError), match=r"(?s)(?=.*no font)(?=.*frames)"):
        small_agent().record(LacksAFont(render_mode), tmp_path / "a.gif")


@pytest.mark.parametrize("kind", [DrawsIfMadeTo, DrawsRegardless])
def test_a_run_makes_its_env_to_draw(tmp_path, kind):
    train("dqn", tmp_path, env=f"troubled:{kind.__name__}-v0", steps=30, verbose=0, **QUICK)
    evaluate(tmp_path, video=tmp_path / "a.gif")
    assert brightness(tmp_path / "a.gif") == 200
