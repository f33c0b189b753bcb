"""Shows the settings in `help()`, in `inspect.signature` and under a notebook's `?`."""

import dataclasses
import inspect
import re
import textwrap
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from rainbow_keras.settings import names_in
from rainbow_keras.settings.groups import GROUPS

Decorated = TypeVar("Decorated", bound=Callable[..., object])

_LINE_LENGTH = 92  # of a docstring, which is indented by 8 in the stub that editors read
_MARKDOWN_LINK = re.compile(r"\[([^][]+)\]\(([^)]+)\)")


class Argument(NamedTuple):
    """A keyword argument that a function takes through its `**` parameter."""

    name: str
    annotation: object  # a type, or its source text
    default: object
    meaning: str


def document_settings(
    defaults: Mapping[str, object] | None = None, extra: Sequence[Argument] = ()
) -> Callable[[Decorated], Decorated]:
    """Returns a decorator that lists the settings in a signature and in a docstring.

    It decorates a function that takes `**settings`, or a class whose `__init__` does. It changes
    only their descriptions and wraps nothing, so a call costs what it did.

    Args:
        defaults: the function's own defaults, where they are not those of the declarations.
        extra: further arguments that the function takes in the same way, and that are no settings.
    """
    sections = {"Keyword Args:": list(extra)} if extra else {}
    for group in GROUPS:
        heading = str(group.__doc__).removesuffix(".") + ":"
        sections[heading] = [_as_argument(field, defaults or {}) for field in fields_of(group)]
    arguments = [argument for section in sections.values() for argument in section]

    def decorate(target: Decorated) -> Decorated:
        function = vars(target)["__init__"] if isinstance(target, type) else target
        function.__signature__ = _signature_with(arguments, function)  # type: ignore[union-attr]
        # An `__init__` stays without a docstring, as a subclass with other defaults would show it.
        if target.__doc__ is not None:
            described = [_section(heading, section) for heading, section in sections.items()]
            target.__doc__ = "\n\n".join([inspect.cleandoc(target.__doc__), *described])
        return target

    return decorate


def fields_of(group: type) -> list[dataclasses.Field[object]]:
    """The declarations of a group's own settings, in the order in which they are written."""
    own_names = names_in(group)
    return [field for field in dataclasses.fields(group) if field.name in own_names]


def type_as_text(annotation: object) -> str:
    """An annotation as one would write it, such as "Sequence[int] | None"."""
    if isinstance(annotation, str):
        return annotation
    return inspect.formatannotation(annotation).replace("collections.abc.", "")


def _as_argument(field: dataclasses.Field[object], defaults: Mapping[str, object]) -> Argument:
    annotation = field.type
    default = defaults.get(field.name, field.default)
    if default is dataclasses.MISSING:  # `nb_actions`, which can follow from other arguments
        annotation = typing.cast(type, annotation) | None
        default = None
    return Argument(field.name, _accepting_lists(annotation), default, field.metadata["meaning"])


def _accepting_lists(annotation: object) -> object:
    """Turns each tuple type into a sequence type, since users may pass a list for a tuple."""
    members = typing.get_args(annotation)
    if isinstance(annotation, types.UnionType):
        first, *others = map(_accepting_lists, members)
        for other in others:
            first = typing.cast(type, first) | typing.cast(type, other)
        return first
    if typing.get_origin(annotation) is tuple:
        # A tuple of a fixed length is a (step, epsilon), and `float` admits an `int` as well.
        item = members[0] if members[-1] is Ellipsis else float
        return types.GenericAlias(Sequence, _accepting_lists(item))
    return annotation


def _signature_with(
    arguments: Sequence[Argument], function: Callable[..., object]
) -> inspect.Signature:
    """The function's signature, with the arguments that it does not name before its `**`."""
    signature = inspect.signature(function)
    *named, var_keyword = signature.parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, kind, default, _ in arguments
        if name not in signature.parameters
    ]
    return signature.replace(parameters=[*named, *added, var_keyword])


def _section(heading: str, arguments: Sequence[Argument]) -> str:
    """One section of a docstring, in the style of `Args:`."""
    lines = [heading]
    for name, annotation, default, meaning in arguments:
        plain_meaning = _MARKDOWN_LINK.sub(r"\1 (docs/\2)", meaning)
        lines += textwrap.wrap(
            f"{name} ({type_as_text(annotation)}, default {default!r}): {plain_meaning}",
            _LINE_LENGTH,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
            break_on_hyphens=False,
        )
    return "\n".join(lines)
