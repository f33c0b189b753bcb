import ast
import importlib.metadata
import json
import re
import sys
from types import SimpleNamespace

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbclient import NotebookClient
from toys import ROOT

SMALL_BUDGETS = {
    "build_rainbow": "STEPS, UPDATES = 520, 50",
    "pendulum_vector": "STEPS, TEST_EPISODES = 400, 1",
    "pendulum_pixels": "STEPS, NB_ENVS, TEST_EPISODES = 1_020, 1, 1",
    "replay_memories": "STEPS, EPISODES, TOY_SEEDS, CORRIDOR_STEPS, CLIFF_SIZES = 99, 3, 1, 99, 3",
    "breakout": "STEPS, NB_ENVS, GAMES, FILM_STEPS = 3_000, 1, 1, 20",
    "own_environment": "STEPS = 1_050",
}
THE_ARTICLES_DUELING = (
    "K.expand_dims(streams[:, 0], -1) + streams[:, 1:]"
    " - K.mean(streams[:, 1:], axis=1, keepdims=True)"
)
HEAVY = ("pendulum_pixels", "own_environment")
NAMES = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


def read(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


def assert_it_shows_everything(name, notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    data = [(output.output_type, output.get("data", {})) for output in outputs]
    if name == "build_rainbow":
        assert sum("image/png" in shown for _, shown in data) == 15
        return
    assert any(kind == "display_data" and "image/png" in shown for kind, shown in data)  # live
    assert any(kind == "execute_result" and "image/png" in shown for kind, shown in data)
    assert any("image/gif" in shown.get("text/html", "") for _, shown in data)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in HEAVY)) for name in NAMES]
)
def test_a_notebook_runs_on_a_small_budget(name, tmp_path):
    notebook = read(name)
    (cell,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    cell.source += f"\n{SMALL_BUDGETS[name]}"
    if name == "build_rainbow":  # a reader's answer must serve C51 too, which adds an axis
        (cell,) = [cell for cell in notebook.cells if "@check\ndef dueling" in cell.source]
        cell.source = cell.source.replace("...", THE_ARTICLES_DUELING)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert_it_shows_everything(name, notebook)
    if name == "build_rainbow":
        assert cell.outputs[0].text.startswith("dueling: right.")


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_committed_with_the_outputs_of_one_clean_run(name):
    notebook = read(name)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert '"stderr"' not in json.dumps(notebook)
    assert_it_shows_everything(name, notebook)
    assert notebook.cells[0].source == read(NAMES[0]).cells[0].source


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_that_is_uploaded_alone_has_no_dead_link(name):
    text = "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    for target in re.findall(r'(?:\]\(|href="|src=")([^)"]*)', text):
        assert target.startswith("https://")
    homes = (ROOT, ROOT / "notebooks", ROOT / "rainbow_keras")
    for file in re.findall(r"`([\w/-]+\.(?:py|md|ipynb))`", text):
        assert any((home / file).exists() for home in homes), file


@pytest.mark.parametrize("name", NAMES)
def test_each_field_of_a_colab_form_is_one_line_that_assigns_a_value_of_its_type(name):
    kinds = {"integer": int, "string": str, "boolean": bool}
    lines = [line for cell in read(name).cells for line in cell.source.splitlines()]
    fields = [line for line in lines if "@param" in line]
    assert len(fields) > 1
    for line in fields:
        field = re.fullmatch(r'\w+ = (\d+|True|False|"[^"]*")  # @param (.+)', line)
        assert field, line
        value = ast.literal_eval(field[1])
        if field[2].startswith("["):
            assert value in json.loads(field[2])
        else:
            kind = re.fullmatch(r'\{type: "(\w+)"\}', field[2])[1]
            assert type(value) is kinds[kind]


def test_the_committed_catch_curve_is_for_the_notebooks_own_game():
    _, _, game = (ROOT / "examples" / "catch.py").read_text().strip().partition("\n")
    assert any(cell.source.endswith(game) for cell in read("own_environment").cells)


def test_the_wheel_ships_every_example_that_a_notebook_reads():
    listed = re.search(r"SHIPPED_EXAMPLES = (\[.*?\])", (ROOT / "setup.py").read_text(), re.S)
    shipped = set(ast.literal_eval(listed[1]))
    code = "\n".join(cell.source for name in NAMES for cell in read(name).cells)
    assert shipped == {"pendulum_vector.py", *re.findall(r'example_path\("(.+?)"\)', code)}
    assert all((ROOT / "examples" / name).exists() for name in shipped)


def run_first_cell(source):
    """Returns what pip is asked to do, with the variables filled in as IPython does."""
    cell = re.sub(r'(?m)^SOURCE = ".*?"', f"SOURCE = {source!r}", read(NAMES[0]).cells[0].source)
    lines, shell = [], SimpleNamespace(run_line_magic=lambda magic, line: lines.append(line))
    names = {"get_ipython": lambda: shell}
    exec(TransformerManager().transform_cell(cell), names)
    return [line.replace("$target", names["target"]) for line in lines]


def test_the_first_cell_installs_only_what_is_missing_from_wherever_it_can(monkeypatch, tmp_path):
    assert run_first_cell("") == []
    monkeypatch.setattr(importlib.metadata, "distributions", lambda name: [])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="git URL"):
        run_first_cell("")
    for source, target in [("file:///a", "git+file:///a"), ("my folder", "my folder")]:
        pin, install = run_first_cell(source)
        assert pin.endswith("> pins.txt")
        assert install.endswith(f'--constraint pins.txt "{target}"')

    files = SimpleNamespace(upload=lambda: {"project (1).zip": b""})
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(files=files))
    assert run_first_cell("")[1].endswith('"project (1).zip"')
    monkeypatch.chdir(ROOT / "notebooks")
    assert run_first_cell("")[1].endswith('".."')
