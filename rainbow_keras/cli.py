"""The `rainbow-keras` command: argument parsing over `rainbow_keras.experiments`."""

import argparse
import ast
import contextlib
import json
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from rainbow_keras import __version__, experiments
from rainbow_keras.experiments.plotting.curves import AXES
from rainbow_keras.experiments.recipe import RUN_KEYS, nested
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.text_files import read_config
from rainbow_keras.figures import in_brief
from rainbow_keras.messages import in_one_line, say
from rainbow_keras.settings import canonical
from rainbow_keras.strength import in_words

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    # So that my_envs:Maze-v0 finds my_envs.py. Unasked, it might find what came with a run folder.
    if arguments.trust and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    resumable = arguments.run in (_train, _resume, _sweep, _tune)
    hint = " Run `rainbow-keras resume`, or the same sweep or tuning, to go on."
    return in_one_line(lambda: arguments.run(arguments), hint if resumable else "")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say("error", f"{message}. See `{self.prog} --help`.")
        sys.exit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rainbow-keras", description="Train and compare Rainbow DQN agents.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, summary: str) -> Any:
        name = run.__name__.lstrip("_")
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run, trust=run in (_train, _sweep, _tune))  # these name modules
        return sub.add_argument

    command(_list, "list the presets")

    add = command(_train, "train a preset into a run folder")
    _add_recipe_arguments(add)
    add("--overwrite", action="store_true", help="replace the run that is in DIR")
    _add_actor_arguments(add)

    add = command(_resume, "go on from a run's last checkpoint")
    add("folder", metavar="DIR")
    add("--steps", type=_value, metavar="N", help="a new total of steps")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    trust = "import the modules that the run names, from the working folder too"
    add("--trust", action="store_true", help=trust)
    _add_actor_arguments(add)

    add = command(_evaluate, "score a run's last checkpoint")
    add("folder", metavar="DIR")
    add("--episodes", type=_value, metavar="N", help="default: as in the run's final test")
    explained = "episode i is reset with S+i; default: %(default)s"
    add("--seed", type=_value, default=TEST_SEED, metavar="S", help=explained)
    explained = "Atari: the chance that a frame repeats the last action; default: as in training"
    add("--sticky-actions", type=_value, metavar="P", help=explained)
    add("--json", action="store_true", help="print one JSON object, with mean and scores")
    add("--video", metavar="FILE.gif", help="film the first episode")
    add("--trust", action="store_true", help=trust)

    add = command(_sweep, "train several seeds and settings; run it again to resume")
    _add_recipe_arguments(add)
    add("--seeds", type=_value, default=5, metavar="N", help="counted from --seed; default: 5")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="try each value")
    _add_pool_arguments(add)

    add = command(_tune, "search for better settings; run it again to go on")
    _add_recipe_arguments(add)
    add("--trials", type=_value, default=20, metavar="K", help="in all; default: %(default)s")
    explained = "search KEY=LOW:HIGH or KEY=A,B,C in place of the usual settings"
    add("--range", action="append", default=[], metavar="KEY=RANGE", help=explained)
    explained = "fresh ones, to compare the winner with the defaults; default: %(default)s"
    add("--seeds", type=_value, default=5, metavar="N", help=explained)
    _add_pool_arguments(add)

    add = command(_plot, "plot runs or sweeps, with a table of final scores")
    add("folders", nargs="+", metavar="DIR")
    add("--out", required=True, metavar="FILE.png", help="a PNG or SVG file")
    explained = "a CSV, a FileLogger JSON, a monitor.csv or a folder of seeds to lay on top"
    add("--compare", action="append", default=[], metavar="FILE", help=explained)
    explained = "the x and y columns of the compared CSV files, by name"
    add("--columns", nargs=2, metavar=("X", "Y"), help=explained)
    add("--x", choices=AXES, default="episode", help="default: %(default)s")
    explained = "raw (the default), or as the agent saw it"
    add("--y", choices=("score", "reward"), default="score", help=explained)
    add("--smooth", type=_value, metavar="N", help="episodes in the moving average")
    add("--title")
    return parser


def _add_recipe_arguments(add: Any) -> None:
    add("preset", metavar="PRESET", help="see `rainbow-keras list`")
    add("--out", required=True, metavar="DIR")
    add("--env", metavar="ID", help="a Gymnasium id")
    add("--steps", type=_value, metavar="N", help="default: the preset's")
    add("--seed", type=_value, metavar="S", help="default: 0")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    add("--config", metavar="FILE.toml", help="a file of settings; the flags override it")


def _add_pool_arguments(add: Any) -> None:
    add("--jobs", type=_value, metavar="N", help="runs at a time; default: one per core")
    add("--ray", metavar="ADDRESS", help="a Ray cluster, or 'local' to start a private one")


def _add_actor_arguments(add: Any) -> None:
    add("--actors", type=_value, metavar="N", help="play in N other processes (Ape-X); 0: in this")
    add("--ray", metavar="ADDRESS", help="a Ray cluster for the actors; default: a private one")


def _list(arguments: argparse.Namespace) -> None:
    for name, preset in experiments.PRESETS.items():
        length = f"{preset.episodes:,} episodes" if preset.episodes else f"{preset.steps:,} steps"
        print(f"{name:<17} {preset.description} ({length}; settings: {preset.origin})")


def _train(arguments: argparse.Namespace) -> None:
    options = _options(arguments, "overwrite", "ray") | _changes(arguments)
    _report(arguments.out, experiments.train(arguments.preset, arguments.out, **options))


def _resume(arguments: argparse.Namespace) -> None:
    options = _options(arguments, "trust", "ray") | _changes(arguments)
    _report(arguments.folder, experiments.resume(arguments.folder, **options))


def _evaluate(arguments: argparse.Namespace) -> None:
    with contextlib.redirect_stdout(sys.stderr):  # whatever an env prints
        options = _options(arguments, "episodes", "seed", "video", "trust", "sticky_actions")
        test = experiments.evaluate(arguments.folder, **options)
    print(json.dumps(test) if arguments.json else _describe_test(test))


def _sweep(arguments: argparse.Namespace) -> None:
    vary: dict[str, list[Any]] = {}
    for key, text in (_split(item, "--vary") for item in arguments.vary):
        vary.setdefault(key, []).extend(_values(text))
    with _stopping_the_children():
        options = _options(arguments, "seeds", "jobs", "ray") | _changes(arguments)
        results = experiments.sweep(arguments.preset, arguments.out, vary=vary, **options)
    if failed := [str(run) for run, failure in results.items() if failure is not None]:
        raise RuntimeError(f"{len(failed)} of {len(results)} runs failed: {', '.join(failed)}")


def _tune(arguments: argparse.Namespace) -> None:
    ranges = {
        key: tuple(map(_value, text.split(":"))) if ":" in text else _values(text)
        for key, text in (_split(item, "--range") for item in arguments.range)
    }
    with _stopping_the_children():
        options = _options(arguments, "trials", "seeds", "jobs", "ray") | _changes(arguments)
        experiments.tune(arguments.preset, arguments.out, ranges=ranges or None, **options)


@contextlib.contextmanager
def _stopping_the_children() -> Iterator[None]:
    """Takes SIGTERM as Ctrl-C, which passes it on."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _plot(arguments: argparse.Namespace) -> None:
    options = _options(arguments, "x", "y", "compare", "columns", "smooth", "title")
    print(experiments.plot(arguments.folders, arguments.out, **options))


def _options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _changes(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags override --set, which overrides --config."""
    flags = {name: value for name, value in vars(arguments).items() if value is not None}
    changes = canonical(read_config(flags["config"]), RUN_KEYS) if "config" in flags else {}
    for key, text in (_split(item, "--set") for item in arguments.set):
        changes |= canonical(nested({key: _value(text)}, changes), RUN_KEYS)
    return changes | {key: flags[key] for key in ("env", "steps", "seed", "actors") if key in flags}


def _split(item: str, flag: str) -> tuple[str, str]:
    key, found, text = item.partition("=")
    if not found:
        raise ValueError(f"{flag} takes KEY=VALUE, such as gamma=0.9; got {item!r}.")
    return key.strip(), text


def _values(text: str) -> list[Any]:
    """Commas inside brackets belong to a list, as in hidden_layers=[64],[64,64]."""
    return list(map(_value, re.split(r",(?![^\[(]*[\])])", text)))


def _value(text: str) -> Any:
    """A number, a truth value or a list if it reads as one, and otherwise the text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return text if "," in text and text[0] not in "[({" else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _report(folder: str, summary: dict[str, Any]) -> None:
    print(f"{folder} is finished: {summary['steps']:,} steps, {summary['episodes']:,} episodes.")
    if summary["test"]:
        print(_describe_test(summary["test"]))
    if random := summary.get("random_play"):
        print(
            f"Random play: {in_brief(random['score'])} (over {random['episodes']} of those seeds)"
        )


def _describe_test(test: dict[str, Any]) -> str:
    if "strength" in test:
        return f"Against random moves. {in_words(test['strength'])}"
    scores, seed = test["scores"], test["seed"]
    protocol = test.get("game", {}) | {key: test[key] for key in test.keys() & {"epsilon"}}
    switches = f"; the {test['protocol']} protocol" if "protocol" in test else ""
    switches += "".join(f"; {key}={value}" for key, value in protocol.items())
    return (
        f"Test score: {in_brief(test['mean'])} (raw mean over reset seeds {seed} to "
        f"{seed + len(scores) - 1}; lowest {min(scores):.1f}, highest {max(scores):.1f}{switches})"
    )
