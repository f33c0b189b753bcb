"""Writes what is generated from the declarations in rainbow_keras/settings/groups.py.

    python tools/write_generated.py

- The tables of docs/settings.md, each between its two markers.
- rainbow_keras/agent.pyi. Editors read source code and do not run it, so they cannot see what
  `document_settings` adds to a signature. This stub is agent.py without its bodies, and with the
  settings spelled out. Writing it needs ruff.
"""

import ast
import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType

from rainbow_keras.settings import groups
from rainbow_keras.settings.documenting import document_settings, fields_of, type_as_text

ROOT = Path(__file__).resolve().parent.parent
SETTINGS_PAGE = ROOT / "docs" / "settings.md"
AGENT_STUB = ROOT / "rainbow_keras" / "agent.pyi"

TABLE = re.compile(r"(<!-- generated from (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
STUB_HEADER = "# Written by tools/write_generated.py, for editors. Do not edit it by hand.\n"


def settings_page() -> str:
    """The text of docs/settings.md, with up-to-date tables."""

    def refill(match: re.Match[str]) -> str:
        opening, group_name, closing = match.groups()
        return f"{opening}\n{table_of(getattr(groups, group_name))}\n\n{closing}"

    return TABLE.sub(refill, SETTINGS_PAGE.read_text(encoding="utf-8"))


def table_of(group: type) -> str:
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for field in fields_of(group):
        dagger = "†" if field.metadata["in_article"] else ""
        default = "required" if field.default is dataclasses.MISSING else f"`{field.default!r}`"
        meaning = field.metadata["meaning"].replace(f"({SETTINGS_PAGE.name}#", "(#")
        rows.append(f"| `{field.name}`{dagger} | {default} | {meaning} |")
    return "\n".join(rows)


def agent_stub() -> str:
    """The text of an up-to-date rainbow_keras/agent.pyi."""
    return stub_of(importlib.import_module("rainbow_keras.agent"))


def stub_of(module: ModuleType) -> str:
    """The module's imports, signatures and docstrings, as formatted source code."""
    tree = ast.parse(inspect.getsource(module))
    reduce_to_declarations(tree.body, module, depth=0)
    # The settings' types need this import. ruff merges it with the others, and drops unused ones.
    position = 0 if ast.get_docstring(tree) is None else 1
    tree.body[position:position] = ast.parse("from collections.abc import Sequence").body
    source = STUB_HEADER + ast.unparse(tree)
    source = run_ruff(source, "check", "--fix-only", "--select=F401,F811,I")
    return run_ruff(source, "format")


def reduce_to_declarations(body: list[ast.stmt], owner: object, depth: int) -> None:
    """Edits the body of a module or a class. `owner` is that module or class, as imported."""
    for node in list(body):
        if isinstance(node, ast.ClassDef):
            node.body[1:1] = attributes_of(node)
            if remove_our_decorator(node):
                documented = getattr(owner, node.name)
                set_docstring(node, documented.__doc__, depth + 1)
                (constructor,) = [n for n in node.body if getattr(n, "name", "") == "__init__"]
                assert isinstance(constructor, ast.FunctionDef)
                add_arguments(constructor, inspect.signature(documented))
            reduce_to_declarations(node.body, getattr(owner, node.name), depth + 1)
        elif isinstance(node, ast.FunctionDef):
            has_docstring = ast.get_docstring(node) is not None
            node.body = node.body[:1] if has_docstring else ast.parse("...").body
            if remove_our_decorator(node):
                documented = getattr(owner, node.name)
                add_arguments(node, inspect.signature(documented))
                if has_docstring:
                    set_docstring(node, documented.__doc__, depth + 1)
        elif isinstance(node, ast.AnnAssign) and "TypeAlias" not in ast.unparse(node.annotation):
            node.value = None


def attributes_of(node: ast.ClassDef) -> list[ast.stmt]:
    """A `name: type` for each `self.name: type = ...` in the methods, whose bodies are dropped."""
    declarations: dict[str, str] = {}
    for statement in ast.walk(node):
        match statement:
            case ast.AnnAssign(target=ast.Attribute(value=ast.Name(id="self"), attr=name)):
                declarations[name] = f"{name}: {ast.unparse(statement.annotation)}"
    return ast.parse("\n".join(declarations.values())).body


def remove_our_decorator(node: ast.ClassDef | ast.FunctionDef) -> bool:
    """Removes `@document_settings(...)`, and returns whether it was there."""
    for decorator in node.decorator_list:
        if f"{document_settings.__name__}(" in ast.unparse(decorator):
            node.decorator_list.remove(decorator)
            return True
    return False


def add_arguments(node: ast.FunctionDef, signature: inspect.Signature) -> None:
    """Writes out the keyword-only arguments that the signature has and the source has not."""
    written = {argument.arg for argument in node.args.kwonlyargs}
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and name not in written:
            annotation = ast.parse(type_as_text(parameter.annotation), mode="eval").body
            node.args.kwonlyargs.append(ast.arg(name, annotation))
            node.args.kw_defaults.append(ast.parse(repr(parameter.default), mode="eval").body)


def set_docstring(node: ast.ClassDef | ast.FunctionDef, text: str, depth: int) -> None:
    indent = "    " * depth
    node.body[0] = ast.Expr(ast.Constant(f"{textwrap.indent(text, indent).lstrip()}\n{indent}"))


def run_ruff(source: str, *arguments: str) -> str:
    command = [sys.executable, "-m", "ruff", *arguments, "--quiet"]
    command += ["--stdin-filename", str(AGENT_STUB)]
    return subprocess.check_output(command, input=source, encoding="utf-8", cwd=ROOT)


if __name__ == "__main__":
    SETTINGS_PAGE.write_text(settings_page(), encoding="utf-8")
    AGENT_STUB.write_text(agent_stub(), encoding="utf-8")
