"""Many runs: every combination of some settings, on several seeds."""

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
from rainbow_keras.experiments.sweeps.pool import finish_all, open_pool, require_usable, unfinished
from rainbow_keras.files import PathLike

_MOST_RUNS = 10_000


def sweep(
    preset: str,
    out: PathLike,
    *,
    seeds: int | Sequence[int] = 5,
    vary: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    verbose: int = 1,
    **changes: Any,
) -> dict[Path, str | None]:
    """Trains into `out/<variant>/seed-<n>`, and plots them all in `out/comparison.png`.

    Called again, it skips finished runs and resumes the others.

    Args:
        seeds: the seeds, or how many to take from `seed` (by default 0) up.
        vary: the values to try for each key.
        jobs: runs at a time; by default, one per core.
        ray: a Ray cluster's address, or "local".
        **changes: as for `train`.

    Returns:
        For each run folder, None if it finished, or else why it failed.
    """
    recipes = _recipes(preset, Path(out), seeds, vary or {}, changes)
    jobs = None if jobs is None else Whole()("jobs", jobs)
    own = own_parts(changes)
    require_usable(recipes, ray, own)

    results: dict[Path, str | None] = dict.fromkeys(recipes)
    to_do = unfinished(recipes)
    if verbose:
        print(f"{len(to_do)} runs to do, {len(recipes) - len(to_do)} finished already.", flush=True)
    if to_do:
        with open_pool(ray, jobs, len(to_do), own) as pool:
            results |= finish_all(pool, to_do, verbose)

    summaries = {run: RunFolder(run).read_summary() for run in recipes}
    if finished := [run for run, summary in summaries.items() if summary.get("episodes")]:
        table = plot(finished, Path(out, "comparison.png"))
        if verbose:
            print(table)
    return results


def _recipes(
    preset: str,
    out: Path,
    seeds: int | Sequence[int],
    vary: Mapping[str, Sequence[Any]],
    changes: dict[str, Any],
) -> dict[Path, Recipe]:
    if not isinstance(seeds, Sequence):
        first = Whole(0)("seed", changes.get("seed", 0))
        seeds = range(first, first + Whole(1, _MOST_RUNS)("seeds", seeds))
    if "seed" in vary:
        raise ValueError("Seeds are not varied like a setting. Use --seeds.")
    for key, values in {"seeds": seeds, **vary}.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise ValueError(f"{key} needs a list of values to try; got {values!r}.")
    if vary.keys() & {"processor", "torso"} or any(map(callable, vary.get("env", ()))):
        raise ValueError("Objects of your own cannot be varied. Run one sweep for each.")
    nb_runs = len(seeds) * math.prod(map(len, vary.values()))
    Whole(1, _MOST_RUNS)("The number of runs", nb_runs)
    recipes = {}
    for values in itertools.product(*vary.values()):
        variant = dict(zip(vary, values, strict=True))
        name = ",".join(f"{key}={value}" for key, value in variant.items()) or preset
        for seed in seeds:
            run = out / re.sub(r"[^\w.,=+-]+", "_", name) / f"seed-{seed}"
            if run in recipes:
                raise ValueError(f"Two runs would share {run}. Remove the repeated value.")
            recipes[run] = Recipe.make(preset, changes | variant | {"seed": seed})
    return recipes
