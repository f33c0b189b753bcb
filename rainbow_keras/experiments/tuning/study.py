"""The three stages of a search: the trials, a play-off among the best, and the final comparison."""

import dataclasses
import math
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.pool import Pool, describe_outcome, finish_all
from rainbow_keras.experiments.sweeps.run_folders import create_missing, unfinished
from rainbow_keras.experiments.tuning.pruning import median_thresholds
from rainbow_keras.experiments.tuning.ranges import Ranges
from rainbow_keras.experiments.tuning.report import FreshScores
from rainbow_keras.experiments.tuning.sampler import suggest
from rainbow_keras.experiments.tuning.trials import Trial, read_settings, with_scores
from rainbow_keras.type_aliases import Settings

MAX_TRIALS = 10_000
MAX_FRESH_SEEDS = 100
_TRIALS_PER_FINALIST = 6
_MAX_FINALISTS = 8
_PLAY_OFF_SEED_OFFSETS = (1_001, 1_002)  # from the trials' seed, beyond all fresh seeds
_MAX_TEST_EPISODES = 20  # of a trial, whose test could otherwise take longer than its training


def trial_folder(out: Path, number: int, seed: int) -> Path:
    """The folder of one run of a trial."""
    return out / f"trial-{number:03}" / f"seed-{seed}"


def trial_recipe(base: Recipe, changes: Settings) -> Recipe:
    """The recipe for `base`'s preset with these changes, and with a trial's shorter test."""
    short_test = {"test_episodes": min(base.test_episodes, _MAX_TEST_EPISODES)}
    return Recipe.make(base.preset, short_test | changes)


@dataclasses.dataclass
class Study:
    """One search, in its folder. Each stage skips the runs that the folder holds finished."""

    out: Path
    base: Recipe  # the preset with the user's changes
    changes: Settings
    ranges: Ranges
    pool: Pool
    verbose: int

    def run_trials(self, count: int) -> list[Trial]:
        """Trains `count` trials on the user's seed, and returns them in order."""
        finished: list[Trial] = []
        to_do = []
        for number in range(count):
            run = self._folder(number)
            if RunFolder(run).summary.exists():
                trial = Trial(number, read_settings(run, self.ranges))
                finished.append(with_scores(trial, run))
            else:
                to_do.append(number)
        self._say(f"{len(to_do)} trials to do, {len(finished)} finished already.")

        running: dict[Path, int] = {}
        while to_do or running:
            if to_do and len(running) < self.pool.size:
                number = to_do.pop(0)
                refused = self._start(number, finished)
                if refused is None:
                    running[self._folder(number)] = number
                    continue
                trial = refused
            else:
                run, failure = self.pool.next_result()
                trial = Trial(running.pop(run), read_settings(run, self.ranges), failure=failure)
                if failure is None:
                    trial = with_scores(trial, run)
            finished.append(trial)
            self._say(f"[{len(finished)}/{count}] {self._describe(trial)}")
        return sorted(finished, key=lambda trial: trial.number)

    def play_off(self, trials: list[Trial]) -> Trial:
        """Returns the winner. One seed is mostly luck, so the best few trials train on two more."""
        # Trial 0 takes no part, because it is compared with the winner anyway.
        scored = [trial for trial in trials[1:] if trial.score is not None]
        if not scored:
            return trials[0]
        scored.sort(key=lambda trial: self._test_score(trial.number), reverse=True)
        nb_finalists = min(math.ceil(len(trials) / _TRIALS_PER_FINALIST), _MAX_FINALISTS)
        finalists = scored[:nb_finalists]
        if len(finalists) == 1:
            return finalists[0]

        more_seeds = [self.base.seed + offset for offset in _PLAY_OFF_SEED_OFFSETS]
        recipes = {}
        for trial in finalists:
            for seed in more_seeds:
                changes = self.changes | trial.settings | {"seed": seed}
                recipes[self._folder(trial.number, seed)] = trial_recipe(self.base, changes)
        self._say(f"The best {len(finalists)} trials train on two more seeds.")
        self._finish(recipes)

        def total_score(trial: Trial) -> float:
            seeds = (self.base.seed, *more_seeds)
            return sum(self._test_score(trial.number, seed) for seed in seeds)

        return max(finalists, key=total_score)

    def compare_with_defaults(self, winner: Trial, nb_seeds: int) -> FreshScores:
        """The best of many trials has had luck, so it and the defaults train on fresh seeds."""
        first_seed = self.base.seed + 1
        seeds = range(first_seed, first_seed + nb_seeds)
        recipes = {}
        for seed in seeds:
            for trial in (Trial(0, {}), winner):
                changes = self.changes | trial.settings | {"seed": seed}
                recipes[self._folder(trial.number, seed)] = Recipe.make(self.base.preset, changes)
        self._say(f"Trial {winner.number} leads. It meets the defaults on fresh seeds.")
        for run, failure in self._finish(recipes).items():
            if failure is not None:
                raise RuntimeError(f"The comparison needs {run}, which failed: {failure}")
        return {
            "defaults": [self._test_score(0, seed) for seed in seeds],
            "winner": [self._test_score(winner.number, seed) for seed in seeds],
        }

    def _start(self, number: int, finished: list[Trial]) -> Trial | None:
        """Starts or resumes a trial. If its settings do not go together, returns it as failed."""
        run = self._folder(number)
        if not RunFolder(run).manifest.exists():
            settings = {}
            thresholds = []
            if number > 0:
                settings = suggest(finished, self.ranges, self.base.seed * MAX_TRIALS + number)
                thresholds = median_thresholds(finished, self.base.steps)
            try:
                recipe = trial_recipe(self.base, self.changes | settings)
            except (TypeError, ValueError) as error:
                return Trial(number, settings, failure=str(error))
            create_missing({run: dataclasses.replace(recipe, hurdles=thresholds)})
        self.pool.start(run, RunFolder(run).recipe())
        return None

    def _finish(self, recipes: dict[Path, Recipe]) -> dict[Path, str | None]:
        create_missing(recipes)
        return finish_all(self.pool, unfinished(recipes), self.verbose)

    def _folder(self, number: int, seed: int | None = None) -> Path:
        return trial_folder(self.out, number, self.base.seed if seed is None else seed)

    def _test_score(self, number: int, seed: int | None = None) -> float:
        """A run that failed scores minus infinity."""
        summary = RunFolder(self._folder(number, seed)).read_summary()
        return summary["test"]["mean"] if summary else -math.inf

    def _describe(self, trial: Trial) -> str:
        name = f"Trial {trial.number}" if trial.number > 0 else "The defaults"
        settings = ", ".join(f"{key}={value}" for key, value in trial.settings.items())
        return f"{name}, {settings}: {describe_outcome(self._folder(trial.number), trial.failure)}"

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text, flush=True)
