"""The API page: under each module's heading, the docstrings of the names that it exports."""

import importlib
import re

MARKER = re.compile(r"<!-- docstrings of ([\w.]+) -->")


def with_docstrings(markdown: str) -> str:
    shown: set[int] = set()  # a name that two modules export is shown under the first

    def directives(marker: re.Match[str]) -> str:
        module = importlib.import_module(marker[1])
        lines = []
        for name in module.__all__:
            thing = getattr(module, name)
            if id(thing) not in shown:
                shown.add(id(thing))
                lines.append(f"::: {module.__name__}.{name}\n")
        return "\n".join(lines)

    return MARKER.sub(directives, markdown)
