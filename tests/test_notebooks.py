import json

import nbformat
import pytest
from nbclient import NotebookClient
from toys import ROOT

SMALL_BUDGETS = {
    "pendulum_vector": "STEPS, TEST_EPISODES = 400, 1",
    "pendulum_pixels": "STEPS, NB_ENVS, TEST_EPISODES = 1_020, 1, 1",
    "replay_memories": "STEPS, EPISODES, TOY_SEEDS, CORRIDOR_STEPS, CLIFF_SIZES = 99, 3, 1, 99, 3",
    "breakout": "STEPS, NB_ENVS, GAMES, FILM_STEPS = 3_000, 1, 1, 20",
    "own_environment": "STEPS = 2_100",
}
NAMES = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


def read(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


def assert_it_shows_everything(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    data = [(output.output_type, output.get("data", {})) for output in outputs]
    assert any(kind == "display_data" and "image/png" in shown for kind, shown in data)  # live
    assert any(kind == "execute_result" and "image/png" in shown for kind, shown in data)
    assert any("image/gif" in shown.get("text/html", "") for _, shown in data)


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_runs_on_a_small_budget(name, tmp_path):
    notebook = read(name)
    (cell,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    cell.source += f"\n{SMALL_BUDGETS[name]}"
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert_it_shows_everything(notebook)


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_committed_with_the_outputs_of_one_clean_run(name):
    notebook = read(name)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert '"stderr"' not in json.dumps(notebook)
    assert_it_shows_everything(notebook)
    assert notebook.cells[0].source == read(NAMES[0]).cells[0].source


def test_the_committed_catch_curve_is_for_the_notebooks_own_game():
    _, _, game = (ROOT / "examples" / "catch.py").read_text().strip().partition("\n")
    assert any(cell.source.endswith(game) for cell in read("own_environment").cells)


@pytest.fixture
def install_cell(monkeypatch, tmp_path):
    """Runs the first cell as if the package were missing, and returns what pip was asked for."""

    def run(source="", folder=tmp_path):
        import importlib.metadata
        import subprocess

        commands = []
        numpy = importlib.metadata.distribution("numpy")
        monkeypatch.setattr(importlib.metadata, "distributions", lambda: [numpy])
        done = subprocess.CompletedProcess([], 0)
        monkeypatch.setattr(subprocess, "run", lambda c, **_: commands.append(c) or done)
        monkeypatch.chdir(folder)
        exec(read(NAMES[0]).cells[0].source.replace('SOURCE = ""', f"SOURCE = {source!r}"), {})
        *_, pins, target = commands[0]
        with open(pins) as file:
            assert file.read() == f"numpy=={numpy.version}\n"
        return target

    return run


def test_the_first_cell_finds_a_checkout_a_url_or_a_wheel(install_cell, tmp_path):
    assert install_cell(folder=ROOT / "notebooks") == str(ROOT)
    assert install_cell(f"file://{ROOT}") == f"git+file://{ROOT}"
    with pytest.raises(ValueError, match="git URL or an uploaded wheel"):
        install_cell()
    (tmp_path / "rainbow_keras-1-py3-none-any.whl").touch()
    assert install_cell() == "rainbow_keras-1-py3-none-any.whl"
