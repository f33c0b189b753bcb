"""The `rainbow-keras` command: argument parsing over `rainbow_keras.experiments`."""

import ast
import contextlib
import json
import os
import re
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from rainbow_keras import __version__, experiments
from rainbow_keras.experiments.config_file import read_config
from rainbow_keras.experiments.plotting.curves import AXES
from rainbow_keras.experiments.presets.components import describe_components
from rainbow_keras.experiments.recipe import RUN_KEYS, nested
from rainbow_keras.experiments.references import TEST_SEED
from rainbow_keras.experiments.running.from_logs import ROLES
from rainbow_keras.figures import in_brief
from rainbow_keras.messages import in_one_line, say
from rainbow_keras.settings import canonical
from rainbow_keras.strength import in_words
from rainbow_keras.type_aliases import Json, Settings

_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}
_COMMA_OUTSIDE_BRACKETS = r",(?![^\[(]*[\])])"
_HOW_TO_RESUME = " Run `rainbow-keras resume`, or the same sweep or tuning, to go on."


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit code."""
    arguments = _parser().parse_args(argv)
    # This lets my_envs:Maze-v0 find my_envs.py in the working folder. It needs trust, because
    # that folder may be a run folder that someone sent, with modules in it.
    if arguments.trust and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    is_resumable = arguments.run in (_train, _resume, _sweep, _tune)
    return in_one_line(lambda: arguments.run(arguments), _HOW_TO_RESUME if is_resumable else "")


class _Parser(ArgumentParser):
    """Reports a mistake in one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        say("error", f"{message}. See `{self.prog} --help`.")
        sys.exit(2)


def _parser() -> ArgumentParser:
    parser = _Parser(prog="rainbow-keras", description="Train and compare Rainbow DQN agents.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # In these commands the user names any module, so it is trusted. In others, a file does.
        subparser.set_defaults(run=run, trust=name in ("train", "sweep", "tune"))
        return subparser

    command("list", _list, "list the presets, and which of Rainbow's components each has")
    _train_flags(command("train", _train, "train a preset into a run folder"))
    _resume_flags(command("resume", _resume, "go on from a run's last checkpoint"))
    _evaluate_flags(command("evaluate", _evaluate, "score a run's last checkpoint"))
    _sweep_flags(
        command("sweep", _sweep, "train several seeds and settings; run it again to resume")
    )
    _tune_flags(command("tune", _tune, "search for better settings; run it again to go on"))
    _plot_flags(command("plot", _plot, "plot runs or sweeps, with a table of final scores"))
    return parser


# The flags of each command.


def _train_flags(parser: ArgumentParser) -> None:
    _recipe_flags(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the run that is in DIR")
    parser.add_argument("--data", metavar="FILE.csv", help="learn from logs, in place of an env")
    _column_flags(parser)
    _actor_flags(parser)


def _resume_flags(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--steps", type=_value, metavar="N", help="a new total of steps")
    _set_flag(parser)
    _trust_flag(parser)
    _actor_flags(parser)


def _evaluate_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR")
    add("--episodes", type=_value, metavar="N", help="default: as in the run's final test")
    add(
        "--seed",
        type=_value,
        default=TEST_SEED,
        metavar="S",
        help="episode i is reset with S+i; default: %(default)s",
    )
    add(
        "--sticky-actions",
        type=_value,
        metavar="P",
        help="Atari: the chance that a frame repeats the last action; default: as in training",
    )
    add("--json", action="store_true", help="print one JSON object, with mean and scores")
    add("--video", metavar="FILE.gif", help="film the first episode")
    add(
        "--data",
        nargs="?",
        const="",
        metavar="FILE.csv",
        help="estimate the score from logs; default: those that the run learned from",
    )
    _column_flags(parser)
    _trust_flag(parser)


def _sweep_flags(parser: ArgumentParser) -> None:
    _recipe_flags(parser)
    add = parser.add_argument
    add("--seeds", type=_value, default=5, metavar="N", help="counted from --seed; default: 5")
    add("--vary", action="append", default=[], metavar="KEY=A,B", help="try each value")
    _pool_flags(parser)


def _tune_flags(parser: ArgumentParser) -> None:
    _recipe_flags(parser)
    add = parser.add_argument
    add("--trials", type=_value, default=20, metavar="K", help="in all; default: %(default)s")
    add(
        "--range",
        action="append",
        default=[],
        metavar="KEY=RANGE",
        help="search KEY=LOW:HIGH or KEY=A,B,C in place of the usual settings",
    )
    add(
        "--seeds",
        type=_value,
        default=5,
        metavar="N",
        help="fresh ones, to compare the winner with the defaults; default: %(default)s",
    )
    _pool_flags(parser)


def _plot_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR")
    add("--out", required=True, metavar="FILE.png", help="a PNG or SVG file")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="FILE",
        help="a CSV, a FileLogger JSON, a monitor.csv or a folder of seeds to lay on top",
    )
    add(
        "--columns",
        nargs=2,
        metavar=("X", "Y"),
        help="the x and y columns of the compared CSV files, by name",
    )
    add("--x", choices=AXES, default="episode", help="default: %(default)s")
    add(
        "--y",
        choices=("score", "reward"),
        default="score",
        help="the env's own score (the default), or the processed reward that the agent saw",
    )
    add("--smooth", type=_value, metavar="N", help="episodes in the moving average")
    add("--title")


def _recipe_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "preset",
        metavar="PRESET",
        help="`rainbow-keras list` names them, with their parts of Rainbow",
    )
    add("--out", required=True, metavar="DIR")
    add("--env", metavar="ID", help="a Gymnasium id")
    add("--steps", type=_value, metavar="N", help="default: the preset's")
    add("--seed", type=_value, metavar="S", help="default: 0")
    _set_flag(parser)
    add("--config", metavar="FILE.toml", help="a file of settings; the flags override it")


def _column_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the columns of --data").add_argument
    add("--observation", nargs="+", metavar="NAME", help="what was known before the decision")
    add("--action", metavar="NAME", help="what was done")
    add("--reward", metavar="NAME", help="what that earned")
    add("--episode", metavar="NAME", help="whose row it is; default: one episode")
    add("--terminated", metavar="NAME", help="true where the action ended the episode for good")
    add("--time", metavar="NAME", help="what to sort by; default: the rows are in order")


def _pool_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--jobs", type=_value, metavar="N", help="runs at a time; default: one per core")
    add("--ray", metavar="ADDRESS", help="a Ray cluster, or 'local' to start a private one")


def _actor_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--actors", type=_value, metavar="N", help="play in N other processes (Ape-X); 0: in this")
    add("--ray", metavar="ADDRESS", help="a Ray cluster for the actors; default: a private one")


def _set_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting"
    )


def _trust_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="store_true",
        help="import the modules that the run names, from the working folder too",
    )


# What each command does.


def _list(arguments: Namespace) -> None:
    for name, preset in experiments.PRESETS.items():
        length = f"{preset.episodes:,} episodes" if preset.episodes else f"{preset.steps:,} steps"
        details = f"{length}; settings: {preset.origin}"
        print(f"{name:<17} {preset.description} ({details}). {describe_components(preset)}")


def _train(arguments: Namespace) -> None:
    options = _options(arguments, "overwrite", "ray") | _changes(arguments) | _table(arguments)
    summary = experiments.train(arguments.preset, arguments.out, **options)
    _report(arguments.out, summary)


def _resume(arguments: Namespace) -> None:
    options = _options(arguments, "trust", "ray") | _changes(arguments)
    summary = experiments.resume(arguments.folder, **options)
    _report(arguments.folder, summary)


def _evaluate(arguments: Namespace) -> None:
    options = _options(arguments, "episodes", "seed", "video", "trust", "sticky_actions")
    options |= _table(arguments)
    with contextlib.redirect_stdout(sys.stderr):  # an env that prints would spoil the JSON
        test = experiments.evaluate(arguments.folder, **options)
    print(json.dumps(test) if arguments.json else _describe_test(test))


def _sweep(arguments: Namespace) -> None:
    vary: dict[str, list[object]] = {}
    for item in arguments.vary:
        key, text = _split(item, "--vary")
        vary.setdefault(key, []).extend(_values(text))
    options = _options(arguments, "seeds", "jobs", "ray") | _changes(arguments)
    with _sigterm_as_ctrl_c():
        results = experiments.sweep(arguments.preset, arguments.out, vary=vary, **options)
    failed = [str(run) for run, failure in results.items() if failure is not None]
    if failed:
        raise RuntimeError(f"{len(failed)} of {len(results)} runs failed: {', '.join(failed)}")


def _tune(arguments: Namespace) -> None:
    ranges: Settings = {}
    for item in arguments.range:
        key, text = _split(item, "--range")
        if ":" in text:
            ranges[key] = tuple(_value(bound) for bound in text.split(":"))
        else:
            ranges[key] = _values(text)
    options = _options(arguments, "trials", "seeds", "jobs", "ray") | _changes(arguments)
    with _sigterm_as_ctrl_c():
        experiments.tune(arguments.preset, arguments.out, ranges=ranges or None, **options)


def _plot(arguments: Namespace) -> None:
    options = _options(arguments, "x", "y", "compare", "columns", "smooth", "title")
    print(experiments.plot(arguments.folders, arguments.out, **options))


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """A sweep stops its child processes on Ctrl-C. A plain SIGTERM would leave them running."""
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual_handler)


# Reading the values of flags.


def _options(arguments: Namespace, *names: str) -> Settings:
    return {name: getattr(arguments, name) for name in names}


def _table(arguments: Namespace) -> Settings:
    """--data, and the names of its columns."""
    given = {
        name: value
        for name, value in _options(arguments, "data", *ROLES).items()
        if value is not None
    }
    if given and "data" not in given:
        raise ValueError(f"--{min(given)} names a column of logs. Add --data FILE.csv.")
    if "observation" in given:
        given["observation"] = [name.strip() for name in ",".join(given["observation"]).split(",")]
    return given


def _changes(arguments: Namespace) -> Settings:
    """The changes to a preset. The flags override --set, which overrides --config."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    changes: Settings = {}
    if "config" in given:
        changes = canonical(read_config(given["config"]), RUN_KEYS)
    for item in arguments.set:
        key, text = _split(item, "--set")
        change = nested({key: _value(text)}, changes)
        changes.update(canonical(change, RUN_KEYS))
    for key in ("env", "steps", "seed", "actors"):
        if key in given:
            changes[key] = given[key]
    return changes


def _split(item: str, flag: str) -> tuple[str, str]:
    """The two sides of KEY=VALUE."""
    key, equals_sign, text = item.partition("=")
    if not equals_sign:
        raise ValueError(f"{flag} takes KEY=VALUE, such as gamma=0.9; got {item!r}.")
    return key.strip(), text


def _values(text: str) -> list[object]:
    """Commas inside brackets belong to a list, as in hidden_layers=[64],[64,64]."""
    return [_value(part) for part in re.split(_COMMA_OUTSIDE_BRACKETS, text)]


def _value(text: str) -> object:
    """A number, a truth value or a list if it reads as one, and otherwise the text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if "," in text and text[0] not in "[({":
        return text  # Python would read a decimal comma, as in 0,9, as a tuple
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


# Printing the results.


def _report(folder: str, summary: Json) -> None:
    if "estimate" in summary:
        print(f"{folder} is finished.\n{summary['estimate']['report']}")
        return
    print(f"{folder} is finished: {summary['steps']:,} steps, {summary['episodes']:,} episodes.")
    if summary["test"]:
        print(_describe_test(summary["test"]))
    random_play = summary.get("random_play")
    if random_play:
        score = _with_unit(random_play["score"], random_play)
        episodes = random_play["episodes"]
        print(f"Random play: {score} (the env's own score, over {episodes} of those seeds)")


def _with_unit(score: float, result: Json) -> str:
    """Only a task that never ends has a unit. Any other score is per episode."""
    return f"{in_brief(score)} {result['unit']}" if "unit" in result else in_brief(score)


def _describe_test(test: Json) -> str:
    if "verdict" in test:
        return test["report"]
    if "strength" in test:
        return f"Against random moves. {in_words(test['strength'])}"
    scores = test["scores"]
    last_seed = test["seed"] + len(scores) - 1
    details = [
        f"the env's own, as a mean over reset seeds {test['seed']} to {last_seed}",
        f"lowest {min(scores):.1f}, highest {max(scores):.1f}",
    ]
    if "protocol" in test:
        details.append(f"the {test['protocol']} protocol")
    for switch, value in test.get("game", {}).items():
        details.append(f"{switch}={value}")
    if "epsilon" in test:
        details.append(f"epsilon={test['epsilon']}")
    return f"Test score: {_with_unit(test['mean'], test)} ({'; '.join(details)})"
