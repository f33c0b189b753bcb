"""Everything that a program can call, as JSON. Run it to print a release's fixture."""

import argparse
import importlib
import inspect
import json

MODULES = ("", ".memory", ".articles", ".callbacks", ".experiments", ".exercises", ".pictures")


def arguments(function):
    """Each argument's name, how it may be passed, and its default."""
    if isinstance(function, type) and issubclass(function, Warning):
        return None
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def names():
    """Public names and their public members, each with its arguments if it can be called."""
    found = {}
    for suffix in MODULES:
        module = importlib.import_module(f"rainbow_keras{suffix}")
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = arguments(thing) if callable(thing) else None
            bases = [b for b in getattr(thing, "__mro__", ()) if "rainbow_keras" in b.__module__]
            for member in sorted({m for base in bases for m in vars(base) if m[0] != "_"}):
                value = getattr(thing, member)
                found[f"{path}.{member}"] = arguments(value) if callable(value) else None
    return found


def flags():
    """By command, each flag or positional argument with its action, count, default and choices."""
    from rainbow_keras.cli import _parser

    (commands,) = [a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction)]
    return {
        f"{command} {name}": [type(a).__name__, a.nargs, a.default, list(a.choices or ())]
        for command, parser in {"": _parser(), **commands.choices}.items()
        for a in parser._actions
        if not isinstance(a, argparse._SubParsersAction)
        for name in a.option_strings or [a.dest]
    }


def settings():
    from rainbow_keras import RainbowAgent

    return RainbowAgent(input_shape=[1], nb_actions=1, seed=0).get_config()


if __name__ == "__main__":
    from rainbow_keras.experiments import PRESETS
    from rainbow_keras.experiments.recipe import RUN_KEYS

    surface = {"names": names(), "flags": flags(), "settings": settings()}
    print(json.dumps(surface | {"presets": list(PRESETS), "run_keys": RUN_KEYS}))
