"""A notebook, with its committed outputs, as a page of the site."""

from pathlib import Path

import nbformat
from nbconvert import MarkdownExporter
from nbformat.v4 import new_markdown_cell


def render(path: Path) -> tuple[str, dict[str, bytes]]:
    """Returns the Markdown, and the pictures that it shows by their names."""
    notebook = nbformat.read(path, as_version=4)
    cells = []
    for cell in notebook.cells[1:]:  # the first one only installs the package
        if "solution" in cell.metadata.get("tags", ()):
            cells.append(new_markdown_cell("<details markdown><summary>Solution</summary>"))
            cells.append(cell)
            cells.append(new_markdown_cell("</details>"))
        else:
            cells.append(cell)
    notebook.cells = cells
    markdown, resources = MarkdownExporter().from_notebook_node(notebook, {"unique_key": path.stem})
    return markdown, resources["outputs"]
