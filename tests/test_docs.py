import importlib
import inspect
import re
import runpy
import shlex

import pytest
import surface
from toys import ROOT

from rainbow_keras import RainbowAgent, cli
from rainbow_keras.defaults import RAINBOW
from rainbow_keras.offline import behaviour, fitting
from rainbow_keras.offline.evaluation import judging
from rainbow_keras.settings import RULES
from rainbow_keras.training.trainer import Trainer

PAGES = [
    ROOT / "CHANGELOG.md",
    *(ROOT / folder / "README.md" for folder in ("", "notebooks", "examples/results")),
    *sorted((ROOT / "docs").glob("*.md")),
]


def without_warm_up(trainer, nb_steps, fit_pace=Trainer.fit_pace):
    fit_pace(trainer, nb_steps)
    trainer.warm_until = 0


def python_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


def test_the_settings_page_is_up_to_date_and_lists_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    tool = runpy.run_path(str(ROOT / "tools" / "write_generated.py"))
    assert page == tool["settings_page"](), "Run tools/write_generated.py."
    listed = re.findall(r"^\| `(\w+)`†? \| (?:`.+?`|required) \| ", page, re.MULTILINE)
    assert sorted(listed) == sorted(RULES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.filterwarnings("error:No update ran", "ignore:Nothing is shown")
@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/agent.md",
        "docs/own-environment.md",
        "docs/extending.md",
        "docs/checkpoints.md",
        "docs/atari.md",
        "docs/pictures.md",
        "docs/many-actions.md",
        "docs/two-players.md",
        "docs/recurrence.md",
        "docs/exploration.md",
    ],
)
def test_the_snippets_run_on_a_small_budget(name, tmp_path, monkeypatch):
    if name == "docs/two-players.md":
        pytest.importorskip("pettingzoo")
    monkeypatch.chdir(tmp_path)
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(Trainer, "fit_pace", without_warm_up)
    monkeypatch.setitem(RAINBOW, "jit_compile", False)  # it would take longer than the runs
    names = {}
    exec(re.sub(r"nb_steps=[\d_]+", "nb_steps=280", python_in(name)), names)
    assert isinstance(names["agent"], RainbowAgent)
    assert names["agent"].step >= 280 and names["agent"].nb_updates


def test_the_logs_snippets_run_on_a_small_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "nb_updates_for", lambda nb_steps: 20)
    monkeypatch.setattr(behaviour, "_FEWEST_UPDATES", 20)
    monkeypatch.setattr(judging, "_NB_ITERATIONS", 2)
    monkeypatch.setattr(judging, "_NB_NETWORKS", 2)
    monkeypatch.setitem(RAINBOW, "jit_compile", False)
    example = runpy.run_path(str(ROOT / "examples" / "maintenance.py"))
    example["keep_a_log"](5, seed=0).to_csv("log.csv", index=False)
    names = {}
    exec(re.sub(r"nb_steps=[\d_]+", "nb_steps=280", python_in("docs/logs.md")), names)
    assert names["job"] in example["JOBS"]
    assert (tmp_path / "departures.png").stat().st_size > 1_000
    assert names["agent"].step == 280


def test_the_articles_snippet_runs():
    names = {}
    exec(python_in("docs/articles.md"), names)
    assert names["batchs"] == [("state0", "action", "reward", "state1")] * 32


def test_the_memory_snippet_runs():
    names = {}
    exec(python_in("docs/memories.md"), names)
    assert names["memory"].priorities.tolist() == [1.0001]


@pytest.mark.slow
@pytest.mark.filterwarnings("error:No update ran")
def test_the_experiments_snippet_runs_on_a_small_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "fit_pace", without_warm_up)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.sub(r"steps=(\d+)_000", r"steps=\g<1>0", python_in("docs/experiments.md")), names)
    assert names["agent"].step == 300
    assert "<svg" in (tmp_path / "comparison.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "small", "result"),
    [
        (
            "sweep",
            "--seeds=1 --steps=600 --set=test_episodes=1 --set=nb_steps_warmup=500",
            "runs/acrobot/comparison.png",
        ),
        pytest.param("evaluate", "--episodes=1", "out.gif", marks=pytest.mark.slow),
    ],
)
def test_the_readmes_commands_run_on_a_small_budget(name, small, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (line,) = re.findall(
        rf"^rainbow-keras ({name} .+)", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    assert cli.main(shlex.split(f"{line} {small}")) == 0
    assert (tmp_path / result).stat().st_size > 1_000


def test_the_api_page_asks_for_the_docstrings_of_every_public_module():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for suffix in surface.MODULES:
        assert f"<!-- docstrings of rainbow_keras{suffix} -->" in page


def test_the_files_that_the_articles_page_names_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs" / "articles.md").read_text("utf-8"))
    homes = (ROOT, ROOT / "rainbow_keras", ROOT / "tests")
    assert named and not [n for n in named if not any((home / n).exists() for home in homes)]


@pytest.mark.parametrize("suffix", surface.MODULES)
def test_every_public_class_and_function_has_a_docstring_that_names_its_arguments(suffix):
    module = importlib.import_module(f"rainbow_keras{suffix}")
    things = [getattr(module, name) for name in module.__all__ if not name.endswith("Warning")]
    if not suffix:
        members = [name for name in dir(RainbowAgent) if not name.startswith("_")]
        things += [getattr(RainbowAgent, name) for name in members]
    for thing in filter(callable, things):
        doc = inspect.getdoc(thing) if isinstance(thing, type) else thing.__doc__
        names = set(inspect.signature(thing).parameters) - {"self"}
        assert doc, thing
        assert not [name for name in names if not re.search(rf"\b{name}\b", doc)], thing
