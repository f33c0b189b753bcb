"""Run folders and plotting flags, for a script that builds its agent by hand.

TensorFlow is imported inside the functions, so that a mistake is reported before it loads.
"""

import argparse
import contextlib
import dataclasses
import statistics
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.plotting.compared import compared_curves
from rainbow_keras.experiments.plotting.curves import AXES, read_curve, read_episodes
from rainbow_keras.experiments.plotting.rewards import plot_run
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.files import PathLike, discard_if_there
from rainbow_keras.formats import archive
from rainbow_keras.formats.episode_log import PER_STEPS
from rainbow_keras.settings import Config
from rainbow_keras.type_aliases import Settings

if TYPE_CHECKING:
    import keras

    from rainbow_keras.agent import RainbowAgent
    from rainbow_keras.envs.spaces import Env


def parse_script_arguments(
    parser: argparse.ArgumentParser, *, x: str = "episode", y: str = "score", resumes: bool = False
) -> argparse.Namespace:
    """Adds --compare, --columns, --x, --y and --overwrite to a script's flags, and parses all.

    The result's `plotting` holds the first four, as arguments for `plot`.
    A file to compare that cannot be read, or an --out that is taken, ends the script with a
    message before it has trained.

    Args:
        parser: has the script's own flags. Unless `resumes`, one is --out, of the type `Path`.
        x: the default of --x.
        y: the default of --y.
        resumes: whether the script goes on with an earlier run, and so needs no --overwrite.
    """
    parser.add_argument(
        "--compare",
        action="append",
        default=[],
        metavar="FILE",
        help="a CSV, a FileLogger JSON, a monitor.csv or a folder of runs to lay over the plot",
    )
    parser.add_argument(
        "--columns", nargs=2, metavar=("X", "Y"), help="the columns of the compared CSV files"
    )
    parser.add_argument("--x", choices=AXES, default=x, help="the plot's; default: %(default)s")
    parser.add_argument(
        "--y",
        choices=("score", "reward"),
        default=y,
        help="the env's own score, or the reward that the agent learns from; default: %(default)s",
    )
    if not resumes:
        parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")
    options = parser.parse_args()

    if not resumes and not options.overwrite:
        is_taken = options.out.is_file() or any(options.out.glob("[!.]*"))
        if is_taken:
            parser.error(f"{options.out} is taken. Choose another --out, or add --overwrite.")
    try:
        compared_curves(options.compare, options.x, options.y, options.columns)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    options.plotting = {name: getattr(options, name) for name in ("compare", "columns", "x", "y")}
    return options


@dataclasses.dataclass
class RecordedRun:
    """What `record_run` yields. Give its `callbacks` to `fit`."""

    folder: RunFolder
    callbacks: list[object]

    def save_test(self, test: "keras.callbacks.History", seed: int) -> None:
        """Makes a test the run's final score. Call it after the `with` block.

        Args:
            test: what `agent.test` returned.
            seed: the seed that it was given.
        """
        if test.interrupted:
            raise KeyboardInterrupt
        scores = test.history["episode_score"]
        summary = self.folder.read_summary()
        summary["test"] = {"mean": statistics.fmean(scores), "scores": scores, "seed": seed}
        if test.is_continuing:
            summary["test"]["unit"] = PER_STEPS
        write_json(self.folder.summary, summary)
        plot_run(self.folder, summary)


@contextlib.contextmanager
def record_run(
    agent: "RainbowAgent",
    out: PathLike,
    preset: str | None = None,
    *,
    overwrite: bool = False,
    resume: bool = False,
    test_env: "Env | None" = None,
    **changes: object,
) -> Iterator[RecordedRun]:
    """Keeps a `fit` of your own in a run folder, which `plot`, `evaluate` and `resume` accept.

    Args:
        agent: compiled, and about to train.
        out: the run folder.
        preset: the preset that the agent was built from, which is "rainbow" for `for_env`.
            None if there was none.
        overwrite: whether to replace a run that is in the folder.
        resume: whether the agent was loaded from this folder, and goes on with its run.
        test_env: for a self-play agent, a second game on which its strength is measured.
        **changes: the run's own keys, as for `train`. `env` is the id by which `evaluate` makes
            the env again. With "rainbow", also the settings that `for_env` was given.

    Example:
        with record_run(agent, "runs/mine", "rainbow", env="CartPole-v1", steps=5_000) as run:
            agent.fit(env, 5_000, callbacks=run.callbacks)
        run.save_test(agent.test(env, 100, visualize=False, seed=1000), seed=1000)
    """
    from rainbow_keras.backend.compiled import device

    folder = RunFolder(out)
    recipe = _recipe_of(agent, preset, changes)
    run = RecordedRun(folder, _callbacks(agent, folder, recipe, test_env))
    with folder.locked():
        if resume and folder.manifest.exists():
            folder.update(recipe=recipe.to_json())
            discard_if_there(folder.summary)
        else:
            _start(agent, folder, recipe, may_hold_files=overwrite or resume)
        folder.update(agent=agent.get_config())
        folder.note_machine(device())
        yield run
        _finish(agent, folder, recipe)


def _recipe_of(agent: "RainbowAgent", preset: str | None, changes: Settings) -> Recipe:
    recipe = Recipe.make(preset or "rainbow", changes | {"seed": agent.config.seed})
    if preset is not None and recipe.for_env:
        return recipe
    # The script may have changed any setting, so the agent is asked for them.
    defaults = Config(nb_actions=1).to_settings()
    of_the_preset = recipe.settings if preset else {}
    settings = {
        name: value
        for name, value in agent.config.to_settings().items()
        if name in of_the_preset or value != defaults[name]
    }
    del settings["seed"]
    name = preset or type(agent).__name__
    return dataclasses.replace(recipe, preset=name, settings=settings, for_env=False)


def _callbacks(
    agent: "RainbowAgent", folder: RunFolder, recipe: Recipe, test_env: "Env | None"
) -> list[object]:
    from rainbow_keras.callbacks import Checkpoints, CSVLogger
    from rainbow_keras.experiments.running.self_play import strength_logs

    # The logs come first, so that no checkpoint is ever ahead of them.
    callbacks: list[object] = [*strength_logs(agent, folder, recipe, lambda: test_env)]
    callbacks.append(CSVLogger(folder.episodes, append=True))
    callbacks.append(Checkpoints(folder.checkpoints, recipe.checkpoint_interval))
    return callbacks


def _start(agent: "RainbowAgent", folder: RunFolder, recipe: Recipe, may_hold_files: bool) -> None:
    has_a_run = folder.manifest.exists() or folder.checkpoints.exists()
    if has_a_run or not may_hold_files:
        folder.require_free(overwrite=may_hold_files)
    with folder.undone_on_error():
        folder.create(recipe)
        # No recipe can rebuild an agent that was built by hand, so `resume` needs a checkpoint.
        folder.checkpoints.mkdir()
        agent.save(archive.numbered_path(folder.checkpoints, agent.step))


def _finish(agent: "RainbowAgent", folder: RunFolder, recipe: Recipe) -> None:
    if 0 < agent.step < recipe.steps:  # Ctrl-C or a callback ended the training early
        folder.update(recipe=dataclasses.replace(recipe, steps=agent.step).to_json())
    log = read_episodes(folder.episodes)
    summary = {
        "steps": agent.step,
        "episodes": len(log.score),
        "training_seconds": float(read_curve(folder.episodes).axes["time"].max(initial=0)),
        "test": {},
        "findings": getattr(agent.history, "findings", {}),
    }
    plot_run(folder, summary)
    write_json(folder.summary, summary)
