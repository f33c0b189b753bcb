"""The API page: under each module's heading, the docstrings of the names that it exports."""

import importlib
import re

AGENT = "RainbowAgent"  # it comes first
MARKER = re.compile(r"<!-- docstrings of ([\w.]+) -->")


def with_docstrings(markdown: str) -> str:
    shown: set[int] = set()  # a name that two modules export is shown under the first

    def directives(marker: re.Match[str]) -> str:
        module = importlib.import_module(marker[1])
        lines = []
        for name in sorted(module.__all__, key=lambda name: name != AGENT):
            thing = getattr(module, name)
            if id(thing) not in shown:
                shown.add(id(thing))
                lines.append(f"::: {module.__name__}.{name}\n")
                if name == AGENT:  # its members are spread over private base classes
                    lines[-1] += "    options: {inherited_members: true}\n"
        return "\n".join(lines)

    return MARKER.sub(directives, markdown)
