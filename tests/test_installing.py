"""pygame and pygame-ce install the same files, so only one of them may be installed."""

import runpy
import site

import pytest
from toys import ROOT


@pytest.mark.parametrize(
    ("installed", "required"),
    [("numpy", ["pygame-ce"]), ("pygame_ce", ["pygame-ce"]), ("pygame", [])],
)
def test_pygame_ce_is_required_unless_pygame_is_there(installed, required, tmp_path, monkeypatch):
    setuptools = pytest.importorskip("setuptools")
    (tmp_path / f"{installed}-2.6.1.dist-info").mkdir()
    arguments = {}
    monkeypatch.setattr(site, "getsitepackages", lambda: [str(tmp_path)])
    monkeypatch.setattr(setuptools, "setup", arguments.update)
    runpy.run_path(str(ROOT / "setup.py"))
    names = [line.partition(">=")[0] for line in arguments["install_requires"]]
    assert [name for name in names if name.startswith("pygame")] == required
