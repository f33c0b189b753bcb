"""`tune`: trials, a play-off among the best, and then the winner against the defaults."""

import dataclasses
import importlib.util
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rainbow_keras.checks import Whole
from rainbow_keras.experiments.folder import RunFolder, write_json
from rainbow_keras.experiments.recipe import OWN_KEYS, RUN_KEYS, Recipe, nested, own_parts
from rainbow_keras.experiments.sweeps import pool as pools
from rainbow_keras.experiments.tuning import report
from rainbow_keras.experiments.tuning.ranges import Ranges, checked, usual_ranges
from rainbow_keras.experiments.tuning.trials import Trial, hurdles, suggest
from rainbow_keras.files import PathLike
from rainbow_keras.settings import canonical

FORMAT, VERSION = "rainbow_keras tuning", 1
_MOST_TRIALS, _MOST_SEEDS = 10_000, 100
_TRIALS_A_FINALIST, _MOST_FINALISTS = 6, 8
_PLAY_OFF_SEEDS = (1_001, 1_002)  # above the trials' seed, and clear of the fresh ones
_TRIAL_EPISODES = 20  # in a trial's test, which could otherwise take longer than its training


def tune(
    preset: str,
    out: PathLike,
    *,
    trials: int = 20,
    ranges: Mapping[str, Any] | None = None,
    seeds: int = 5,
    jobs: int | None = None,
    ray: str | None = None,
    verbose: int = 1,
    **changes: Any,
) -> dict[str, Any]:
    """Searches for better settings, and writes `best.toml`, `trials.png` and `report.json`.

    Called again, it goes on where it stopped, also to more `trials` or `seeds`.

    Args:
        trials: in all. The first has the defaults.
        ranges: for each setting to search, a tuple (low, high) or a list of choices.
        seeds: how many fresh ones the winner and the defaults are compared on.
        jobs, ray, **changes: as for `sweep`.

    Returns:
        The report: `best`, `is_better`, `verdict`, `fresh_scores` and `trials`.
    """
    if not all(map(importlib.util.find_spec, ("optuna", "tomli_w"))):
        raise ImportError("Tuning needs Optuna. In the checkout, run: pip install '.[tune]'")
    trials, seeds = Whole(2, _MOST_TRIALS)("trials", trials), Whole(1, _MOST_SEEDS)("seeds", seeds)
    jobs = None if jobs is None else Whole()("jobs", jobs)
    changes = canonical(nested(changes, {}), also=RUN_KEYS + OWN_KEYS)
    base, own = Recipe.make(preset, changes), own_parts(changes)
    if not base.test_episodes:
        raise ValueError("Trials are judged by their tests, so test_episodes cannot be 0.")
    ranges = checked(usual_ranges(base, changes) if ranges is None else ranges, preset, changes)
    search = _Search(Path(out), base, changes, ranges, print if verbose else lambda *_, **__: None)
    pools.require_usable({search.folder_of(0): search.recipe_of({})}, ray, own)
    search.claim_folder()

    with RunFolder(out).locked(), pools.open_pool(ray, jobs, max(trials, 2 * seeds), own) as pool:
        done = search.run_trials(pool, trials)
        if done[0].failure is not None:
            raise RuntimeError(f"The defaults failed, so nothing can beat them: {done[0].failure}")
        best = search.play_off(pool, done, verbose)
        scores = search.compare(pool, best, seeds, verbose) if best.number else {}
    return search.conclude(done, best, scores)


@dataclasses.dataclass
class _Search:
    out: Path
    base: Recipe
    changes: dict[str, Any]
    ranges: Ranges
    say: Callable[..., None]

    def folder_of(self, number: int, seed: int | None = None) -> Path:
        seed = self.base.seed if seed is None else seed
        return self.out / f"trial-{number:03}" / f"seed-{seed}"

    def recipe_of(self, settings: dict[str, Any]) -> Recipe:
        short = {"test_episodes": min(self.base.test_episodes, _TRIAL_EPISODES)}
        return Recipe.make(self.base.preset, short | self.changes | settings)

    def claim_folder(self) -> None:
        """Trials can be compared only within one search."""
        path = self.out / "tuning.json"
        spans = {key: repr(values) for key, values in self.ranges.items()}
        asked = json.loads(json.dumps(self.base.flat() | {"ranges": spans}))
        if not path.exists():
            RunFolder(self.out).require_free(overwrite=False)
            write_json(path, {"format": FORMAT, "version": VERSION, "search": asked})
        stored = json.loads(path.read_bytes())
        if stored.get("format") != FORMAT or stored["version"] > VERSION:
            raise ValueError(f"{path} is not from this rainbow_keras or an older one.")
        for key in sorted(asked.keys() | stored["search"].keys()):
            if (old := stored["search"].get(key)) != asked.get(key):
                raise FileExistsError(
                    f"{self.out} holds a tuning with {key}={old}, not {asked.get(key)}. Choose "
                    "another folder."
                )

    def run_trials(self, pool: pools.Pool, count: int) -> list[Trial]:
        done: list[Trial] = []
        to_do, running = [], dict[Path, int]()
        for number in range(count):
            if RunFolder(run := self.folder_of(number)).summary.exists():
                done.append(Trial.read(number, run, self.ranges))
            else:
                to_do.append(number)
        self.say(f"{len(to_do)} trials to do, {len(done)} finished already.", flush=True)
        while to_do or running:
            if to_do and len(running) < pool.size:
                number = to_do.pop(0)
                if (trial := self._start(pool, number, done)) is None:
                    running[self.folder_of(number)] = number
                    continue
                outcome = f"FAILED: {trial.failure}"
            else:
                run, failure = pool.next_result()
                trial = Trial.read(running.pop(run), run, self.ranges, failure)
                outcome = pools.outcome(run, failure)
            done.append(trial)
            settings = ", ".join(f"{k}={v}" for k, v in trial.settings.items())
            name = f"Trial {trial.number}" if trial.number else "The defaults"
            self.say(f"[{len(done)}/{count}] {name}, {settings}: {outcome}", flush=True)
        return sorted(done, key=lambda trial: trial.number)

    def play_off(self, pool: pools.Pool, trials: list[Trial], verbose: int) -> Trial:
        """One seed is mostly luck, so the best few get more. Trial 0 meets the winner anyway."""
        scored = [trial for trial in trials[1:] if trial.score is not None]
        count = min(math.ceil(len(trials) / _TRIALS_A_FINALIST), _MOST_FINALISTS)
        finalists = sorted(scored, key=lambda trial: -(trial.score or 0.0))[:count]
        if len(finalists) < 2:
            return (finalists or trials)[0]
        seeds = [self.base.seed + offset for offset in _PLAY_OFF_SEEDS]
        recipes = {
            self.folder_of(trial.number, seed): self.recipe_of(trial.settings | {"seed": seed})
            for trial in finalists
            for seed in seeds
        }
        self.say(f"The best {len(finalists)} trials train on two more seeds.", flush=True)
        pools.finish_all(pool, pools.unfinished(recipes), verbose)

        def total(trial: Trial) -> float:
            runs = (self.folder_of(trial.number, seed) for seed in (self.base.seed, *seeds))
            summaries = [RunFolder(run).read_summary() for run in runs]
            return sum(each["test"]["mean"] if each else -math.inf for each in summaries)

        return max(finalists, key=total)

    def compare(self, pool: pools.Pool, best: Trial, nb_seeds: int, verbose: int) -> report.Scores:
        """The best of many trials has had luck, so both sides train again."""
        seeds = range(self.base.seed + 1, self.base.seed + 1 + nb_seeds)
        recipes = {
            self.folder_of(trial.number, seed): Recipe.make(
                self.base.preset, self.changes | trial.settings | {"seed": seed}
            )
            for seed in seeds
            for trial in (Trial(0, {}), best)
        }
        self.say(f"Trial {best.number} leads. It meets the defaults on fresh seeds.", flush=True)
        for run, failure in pools.finish_all(pool, pools.unfinished(recipes), verbose).items():
            if failure is not None:
                raise RuntimeError(f"The comparison needs {run}, which failed: {failure}")
        means = [RunFolder(run).read_summary()["test"]["mean"] for run in recipes]
        return {"defaults": means[::2], "winner": means[1::2]}

    def conclude(self, trials: list[Trial], best: Trial, scores: report.Scores) -> dict[str, Any]:
        is_ahead, is_better, verdict = report.verdict(best, scores)
        settings, left_out = best.settings if is_ahead else {}, {"seed", *own_parts(self.changes)}
        given = {key: self.base.flat().get(key, value) for key, value in self.changes.items()}
        config = {key: value for key, value in given.items() if key not in left_out} | settings
        comment = f"For the preset {self.base.preset}. {verdict}"
        report.write_config(self.out / "best.toml", config, comment)
        title = f"{self.base.env}, {self.base.steps:,} steps a trial\n{verdict}"
        report.plot_trials(self.out / "trials.png", trials, self.ranges, scores, title)
        rows = [{k: v for k, v in trial._asdict().items() if k != "midway"} for trial in trials]
        result = {"best": settings, "is_better": is_better, "verdict": verdict}
        result |= {"fresh_scores": scores, "trials": rows}
        write_json(self.out / "report.json", result)
        self.say(f"{verdict}\nTo use it: --config {self.out / 'best.toml'}")
        return result

    def _start(self, pool: pools.Pool, number: int, done: list[Trial]) -> Trial | None:
        """Returns the trial only if its settings do not go together."""
        if (folder := RunFolder(run := self.folder_of(number))).manifest.exists():
            pool.start(run, folder.recipe())
            return None
        seed = self.base.seed * _MOST_TRIALS + number
        settings = suggest(done, self.ranges, seed) if number else {}
        try:
            recipe = self.recipe_of(settings)
        except (TypeError, ValueError) as error:
            return Trial(number, settings, failure=str(error))
        recipe = dataclasses.replace(recipe, hurdles=hurdles(done, recipe.steps) if number else [])
        pools.unfinished({run: recipe})
        pool.start(run, recipe)
        return None
