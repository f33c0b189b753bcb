"""Every setting can be found from Python's help and from an editor."""

import inspect
import pydoc
import runpy

import pytest
from toys import ROOT

from rainbow_keras import DQNAgent, RainbowAgent
from rainbow_keras.defaults import RAINBOW
from rainbow_keras.settings import RULES, Config


@pytest.mark.parametrize(
    ("builder", "defaults"), [(RainbowAgent, {}), (RainbowAgent.for_env, RAINBOW)]
)
def test_help_shows_each_setting_with_its_type_default_and_meaning(builder, defaults):
    parameters = inspect.signature(builder).parameters
    text = " ".join(pydoc.plain(pydoc.render_doc(builder)).replace("\n |", " ").split())
    for name in RULES:
        default = defaults.get(name, getattr(Config, name, None))
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        assert parameters[name].default == default
        assert parameters[name].annotation is not inspect.Parameter.empty
        assert f"default {default!r}): " in text.split(f" {name} (", 1)[1][:100]
    assert "gamma (float, default 0.99): The discount factor per decision" in text


def test_for_env_shows_its_own_arguments_and_a_subclass_keeps_its_signature():
    assert inspect.signature(RainbowAgent.for_env).parameters["action_bins"].default is None
    parameters = inspect.signature(DQNAgent).parameters
    assert parameters["target_model_update"].default == 10_000
    assert "enable_c51" not in parameters


def test_the_stub_that_editors_read_is_up_to_date():
    pytest.importorskip("ruff")
    tool = runpy.run_path(str(ROOT / "tools" / "write_generated.py"))
    stub = (ROOT / "rainbow_keras" / "agent.pyi").read_text(encoding="utf-8")
    assert stub == tool["agent_stub"](), "Run tools/write_generated.py."
    assert all(stub.count(f"        {name}: ") >= 2 for name in RULES)
