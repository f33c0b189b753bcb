"""Marks the `Example:` at the end of a docstring as Python, which Markdown would run together."""

import textwrap

import griffe


class FencedExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring is None:
            return
        text, heading, code = obj.docstring.value.partition("\nExample:\n")
        if heading:
            obj.docstring.value = f"{text}\n**Example**\n\n```python\n{textwrap.dedent(code)}\n```"
