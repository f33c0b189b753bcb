"""`sweep`: a run for every combination of some settings, on several seeds."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rainbow_keras.checks import Whole
from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.plotting.rewards import plot
from rainbow_keras.experiments.recipe import Recipe, own_parts
from rainbow_keras.experiments.sweeps.pool import finish_all, open_pool
from rainbow_keras.experiments.sweeps.run_folders import create_missing, require_usable, unfinished
from rainbow_keras.experiments.sweeps.verdict import compare_variants
from rainbow_keras.files import PathLike, atomic
from rainbow_keras.type_aliases import Settings

_MAX_RUNS = 10_000


def sweep(
    preset: str,
    out: PathLike,
    *,
    seeds: int | Sequence[int] = 5,
    vary: Mapping[str, Sequence[object]] | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    verbose: int = 1,
    **changes: Any,
) -> dict[Path, str | None]:
    """Trains into `out/<variant>/seed-<n>`, and plots all the runs in `out/comparison.png`.

    With several variants, it ends with a verdict on whether the best one's lead is more than luck,
    which is also written to `out/verdict.txt`. Called again, it skips the finished runs and resumes
    the others.

    Args:
        preset: the name of one of `PRESETS`.
        out: the folder for the runs and the plot.
        seeds: the seeds, or how many to take from `seed` (by default 0) up.
        vary: the values to try for each key. Every combination of them is a variant.
        jobs: how many runs train at a time; by default, one per core.
        ray: the address of a Ray cluster to train on, or "local" for a private Ray.
        verbose: 0 prints nothing.
        **changes: settings for every run, as for `train`.

    Returns:
        For each run folder, None if it finished, or else why it failed.

    Example:
        sweep("rainbow", "runs/gamma", env="CartPole-v1", vary={"gamma": [0.9, 0.99]})
    """
    recipes = _recipes(preset, Path(out), seeds, vary or {}, changes)
    if jobs is not None:
        jobs = Whole()("jobs", jobs)
    own = own_parts(changes)
    require_usable(recipes, ray, own)

    create_missing(recipes)
    to_do = unfinished(recipes)
    if verbose:
        print(f"{len(to_do)} runs to do, {len(recipes) - len(to_do)} finished already.", flush=True)
    failures: dict[Path, str | None] = dict.fromkeys(recipes)
    if to_do:
        with open_pool(ray, jobs, len(to_do), own) as pool:
            failures |= finish_all(pool, to_do, verbose)

    with_curves = [run for run in recipes if _has_finished_with_a_curve(RunFolder(run))]
    if with_curves:
        table = plot(with_curves, Path(out, "comparison.png"))
        if verbose:
            print(table)
    variant_folders = {run.parent for run in recipes}
    if len(variant_folders) > 1:
        verdict = compare_variants(with_curves)
        with atomic(Path(out, "verdict.txt")) as partial:
            partial.write_text(verdict + "\n", encoding="utf-8")
        if verbose:
            print(verdict)
    return failures


def _has_finished_with_a_curve(folder: RunFolder) -> bool:
    summary = folder.read_summary()
    return bool(summary) and (bool(summary.get("episodes")) or folder.intervals.exists())


def _recipes(
    preset: str,
    out: Path,
    seeds: int | Sequence[int],
    vary: Mapping[str, Sequence[object]],
    changes: Settings,
) -> dict[Path, Recipe]:
    """The recipe of each run, by its folder."""
    if not isinstance(seeds, Sequence):
        first_seed = Whole(0)("seed", changes.get("seed", 0))
        nb_seeds = Whole(1, _MAX_RUNS)("seeds", seeds)
        seeds = range(first_seed, first_seed + nb_seeds)
    _check_grid(seeds, vary)

    recipes = {}
    for values in itertools.product(*vary.values()):
        variant = dict(zip(vary, values, strict=True))
        variant_folder = out / (_folder_name(variant) or preset)
        for seed in seeds:
            run = variant_folder / f"seed-{seed}"
            if run in recipes:
                raise ValueError(f"Two runs would share {run}. Remove the repeated value.")
            recipes[run] = Recipe.make(preset, changes | variant | {"seed": seed})
    return recipes


def _check_grid(seeds: Sequence[int], vary: Mapping[str, Sequence[object]]) -> None:
    if "seed" in vary:
        raise ValueError("Seeds are not varied like a setting. Use --seeds.")
    for key, values in {"seeds": seeds, **vary}.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise ValueError(f"{key} needs a list of values to try; got {values!r}.")
    varies_own_env = any(callable(env) for env in vary.get("env", ()))
    if varies_own_env or "processor" in vary or "torso" in vary:
        raise ValueError("Objects of your own cannot be varied. Run one sweep for each.")
    nb_variants = math.prod(len(values) for values in vary.values())
    Whole(1, _MAX_RUNS)("The number of runs", nb_variants * len(seeds))


def _folder_name(variant: Settings) -> str:
    """Such as "gamma=0.9,batch_size=32", with "_" for what a file name may not hold."""
    name = ",".join(f"{key}={value}" for key, value in variant.items())
    return re.sub(r"[^\w.,=+-]+", "_", name)
