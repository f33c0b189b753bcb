import runpy
import shutil

import nbformat
import pytest
from toys import ROOT

TOOL = runpy.run_path(str(ROOT / "tools" / "stamp_notebooks.py"))


@pytest.mark.parametrize(
    "remote",
    [
        "https://example.org/a/b.git",
        "https://name:secret@example.org/a/b.git/",
        "git@example.org:a/b.git",
        "name:secret@example.org:a/b.git",
        "ssh://git@example.org:2222/a/b.git",
    ],
)
def test_a_remote_becomes_an_address_without_secrets(remote):
    assert TOOL["public_url"](remote) == "https://example.org/a/b.git"


@pytest.mark.parametrize("remote", ["/a/b", "../b", "file:///a/b", r"C:\a\b"])
def test_a_folder_is_refused(remote):
    with pytest.raises(ValueError, match="is a folder"):
        TOOL["public_url"](remote)


def test_stamping_again_replaces_the_earlier_stamp(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    TOOL["git"](tmp_path, "init", "--initial-branch=main")
    with pytest.raises(ValueError, match="no remote 'origin'"):
        TOOL["stamp_all"](tmp_path, "origin")

    def stamped(remote):
        TOOL["git"](tmp_path, "config", "remote.origin.url", remote)
        TOOL["stamp_all"](tmp_path, "origin")
        cells = nbformat.read(tmp_path / "notebooks" / "breakout.ipynb", as_version=4).cells
        return cells[0].source, cells[1].source, (tmp_path / "notebooks/README.md").read_text()

    elsewhere = stamped("https://example.org/a/b")
    assert 'SOURCE = "https://example.org/a/b@main"' in elsewhere[0]
    assert "[Open in Colab]" not in "".join(elsewhere)
    stamped("git@github.com:OWNER/OLD.git")
    _, introduction, index = stamped("git@github.com:OWNER/NAME.git")
    link = "colab.research.google.com/github/OWNER/NAME/blob/main/notebooks/breakout.ipynb"
    assert introduction.count(link) == index.count(link) == 1
    assert "OLD" not in introduction + index
    assert stamped("https://example.org/a/b") == elsewhere
