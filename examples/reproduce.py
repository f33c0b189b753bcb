"""Train an article's experiment, and see whether your run lies within our seeds' spread.

Stop it at any time, and run the same command again to go on. A finished run is reused.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import td_error_memory
import why_replay

from rainbow_keras import experiments
from rainbow_keras.envs.protocols import usual_id
from rainbow_keras.experiments.plotting.compared import compared_curves
from rainbow_keras.experiments.plotting.curves import Points
from rainbow_keras.experiments.plotting.groups import find_runs
from rainbow_keras.experiments.plotting.spread import Spread
from rainbow_keras.figures import drawing
from rainbow_keras.type_aliases import Settings

SEED = 42  # none of ours, or your curve would be one of ours again


class Training(NamedTuple):
    """An article's experiment that trains agents, with a curve for each of its memories."""

    preset: str
    results: str  # the folder of our seeds, in examples/results
    x: str
    y: str
    y_label: str
    memories: tuple[str, ...] = ()  # if the article compares some
    changes: Settings | None = None

    def curves(self) -> dict[str, Settings]:
        """What sets each curve apart, by the name of its folder."""
        return {f"memory_type={name}": {"memory_type": name} for name in self.memories} or {"": {}}


PENDULUM = "the article's reward: 200 + score/11"
CARTPOLE = "score: the steps of an episode"
TRAININGS = {
    "rainbow": Training("pendulum-vector", "pendulum_vector", "episode", "reward", PENDULUM),
    "rainbow-images": Training("pendulum-image", "pendulum_image", "episode", "reward", PENDULUM),
    "cartpole-per": Training(
        "cartpole-per", "cartpole_per", "episode", "score", CARTPOLE, ("replay", "per_proportional")
    ),
    "td-error": Training(
        "cartpole-per",
        "td_error_memory",
        "step",
        "score",
        CARTPOLE,
        ("td_error",),
        td_error_memory.CHANGES,
    ),
    "breakout": Training("breakout-cpu", "breakout", "frame", "score", "a training game's score"),
}
CHAPTER = "replay-chapter"


def train(article: Training, out: Path, seed: int, steps: int | None) -> list[Path]:
    """Returns a finished run folder for each of the article's curves."""
    folders = []
    for name, own in article.curves().items():
        folder = out / name / f"seed-{seed}"
        changes = (article.changes or {}) | own
        if steps is not None:
            changes["steps"] = steps
        if (folder / "run.json").exists():
            steps_in_all = changes.get("steps", experiments.PRESETS[article.preset].steps)
            steps_so_far = find_runs(folder)[folder].recipe.steps
            experiments.resume(folder, steps=max(steps_in_all, steps_so_far))
        else:
            experiments.train(article.preset, folder, seed=seed, **changes)
        folders.append(folder)
    return folders


def your_curve(article: Training, run: Path) -> Points:
    """Reads a run folder, or a CSV that your own code wrote."""
    seeds = compared_curves({"yours": run}, article.x, article.y, None)["yours"]
    if len(seeds) > 1:
        raise ValueError(f"{run} holds {len(seeds)} seeds. Name one of them.")
    env = str(experiments.PRESETS[article.preset].env)
    folders = find_runs(run).values() if any(run.rglob("run.json")) else []
    if any(usual_id(folder.recipe.env) != usual_id(env) for folder in folders):
        raise ValueError(f"{run} is not a run on {env}, which this article trains on.")
    return seeds[0]


def compare_training(article: Training, runs: list[Path]) -> dict[str, Spread]:
    names = list(article.curves())
    if len(runs) != len(names):
        raise ValueError(f"--run takes one run for each curve: {' and '.join(names) or 'one'}.")
    spreads = {}
    for name, run in zip(names, runs, strict=True):
        results = experiments.example_path(f"results/{article.results}") / name
        ours = compared_curves({"ours": results}, article.x, article.y, None)["ours"]
        spreads[name or article.preset] = Spread(your_curve(article, run), ours)
    return spreads


def compare_corridor(seed: int, steps: int | None) -> dict[str, Spread]:
    """The corridor takes seconds, so our seeds are walked again."""
    steps = why_replay.NB_STEPS if steps is None else steps
    errors = why_replay.experiment(steps, [seed, *range(why_replay.NB_SEEDS)])
    spreads = {}
    for name, curves in errors.items():
        yours, *ours = (Points(np.arange(steps), curve) for curve in curves)
        spreads[name] = Spread(yours, ours)
    return spreads


def draw(spreads: dict[str, Spread], x_label: str, y_label: str, out: Path) -> None:
    with drawing(out, 3 + 5 * len(spreads), 4.5, dpi=110) as picture:
        (panels,) = picture.figure.subplots(1, len(spreads), sharey=True, squeeze=False)
        for axes, (name, spread) in zip(panels, spreads.items(), strict=True):
            spread.draw(axes)
            axes.set(title=name, xlabel=x_label)
        panels[0].set_ylabel(y_label)


def verdict(spreads: dict[str, Spread]) -> str:
    outside = [name for name, spread in spreads.items() if not spread.is_within]
    if not outside:
        return "Your run is within our seeds' spread."
    return (
        f"Your run is outside our seeds' spread ({', '.join(outside)}). Check its settings, "
        "and try another seed: about one curve in twenty is outside by luck alone."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("article", choices=[*TRAININGS, CHAPTER])
    parser.add_argument("--run", type=Path, nargs="+", help="a run or a CSV to use, for each curve")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--steps", type=int, help="fewer than the article's, for a first look")
    parser.add_argument("--out", type=Path, default=Path("runs/reproduce"))
    options = parser.parse_args()
    if options.run and (options.article == CHAPTER or options.steps is not None):
        parser.error(f"--run goes with neither --steps nor {CHAPTER}, which leaves no run.")

    out = options.out / options.article
    try:
        if options.article == CHAPTER:
            spreads = compare_corridor(options.seed, options.steps)
            labels = ("step", "mean squared error")
        else:
            article = TRAININGS[options.article]
            runs = options.run or train(article, out, options.seed, options.steps)
            spreads = compare_training(article, runs)
            labels = (article.x, article.y_label)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. Run the same command to go on.\n")

    draw(spreads, *labels, out / "comparison.png")
    for name, spread in spreads.items():
        print(name, *spread.parts, sep="\n  ")
    print(f"The plot is {out / 'comparison.png'}")
    print(verdict(spreads))


if __name__ == "__main__":
    main()
