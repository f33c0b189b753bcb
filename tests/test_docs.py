import dataclasses
import re

import pytest
from toys import ROOT

from rainbow_keras import RainbowAgent
from rainbow_keras.config import Config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_settings_page_lists_every_setting_with_its_default():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(\w+)`†? \| `?(.+?)`? \|", page, re.MULTILINE))
    defaults = {field.name: repr(field.default) for field in dataclasses.fields(Config)}
    assert listed == defaults | {"nb_actions": "required"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.filterwarnings("ignore:No update ran", "ignore:Nothing is shown")
@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/agent.md",
        "docs/own-environment.md",
        "docs/memories.md",
        "docs/checkpoints.md",
        "docs/atari.md",
    ],
)
def test_the_snippets_run_on_a_small_budget(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    code = "\n".join(
        re.findall(r"```python\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL)
    )
    names = {}
    exec(re.sub(r"nb_steps=[\d_]+", "nb_steps=200", code), names)
    assert isinstance(names["agent"], RainbowAgent)
    assert names["agent"].step >= 200
