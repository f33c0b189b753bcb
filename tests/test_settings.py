import importlib
import inspect
import runpy
from collections.abc import Sequence

import pytest
from toys import ROOT

from rainbow_keras.settings import RULES, Config

AGENT_MODULE = '''
"""An agent."""

import math

from rainbow_keras.settings.documenting import Argument, document_settings

BINS = Argument("action_bins", int | None, None, "Values per dimension.")


@document_settings()
class Agent:
    """Learns."""

    def __init__(self, *, policy: object = None, **settings: object) -> None:
        self.limit: float = math.inf

    @classmethod
    @document_settings({"hidden_layers": [128, 64]}, extra=[BINS])
    def for_env(cls, env: object, **changes: object) -> dict[str, object]:
        """Fits an env."""
        return changes


class Subclass(Agent):
    def __init__(self, gamma: float = 0.5, **settings: object) -> None:
        super().__init__(gamma=gamma, **settings)
'''


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / f"{tmp_path.name}.py").write_text(AGENT_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(tmp_path.name)


def test_nb_actions_follows_from_the_sizes_of_the_dimensions():
    assert Config.from_settings({"action_branches": [2, 3]}).nb_actions == 5
    assert Config.from_settings({"action_combinations": [2, 3]}).nb_actions == 6
    assert Config.from_settings({"action_combinations": [2, 3], "nb_actions": None}).nb_actions == 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"action_combinations": [2, 3], "nb_actions": 5}, "not the product"),
        ({"action_branches": [2, 3], "nb_actions": 6}, "not the sum"),
        ({"action_combinations": [2, 2], "action_branches": [2, 2]}, "only one of them"),
        ({"action_combinations": []}, "size of each dimension"),
    ],
)
def test_sizes_that_contradict_each_other_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Config.from_settings(settings)


def test_the_decorator_describes_every_setting_and_changes_no_call(module):
    parameters = inspect.signature(module.Agent.for_env).parameters
    assert set(parameters) == {"env", "action_bins", *RULES, "changes"}
    assert parameters["hidden_layers"].default == [128, 64]
    assert parameters["hidden_layers"].annotation == Sequence[int]
    assert inspect.signature(module.Agent).parameters["hidden_layers"].default == ()
    assert "gamma (float, default 0.99): The discount factor" in module.Agent.__doc__
    assert module.Agent.for_env(None, gamma=0.5) == {"gamma": 0.5}
    assert list(inspect.signature(module.Subclass).parameters) == ["gamma", "settings"]


def test_a_stub_spells_the_settings_out_and_drops_the_bodies(module):
    pytest.importorskip("ruff")
    stub = runpy.run_path(str(ROOT / "tools" / "write_generated.py"))["stub_of"](module)
    assert "epsilon_schedule: Sequence[Sequence[float]] | None = None," in stub
    assert "hidden_layers: Sequence[int] = [128, 64]," in stub
    assert "limit: float\n" in stub
    assert stub.count("The discount factor") == 2
    assert "math" not in stub and "document_settings" not in stub
