"""The three stages of a search: the trials, a play-off among the best, and the final comparison."""

import dataclasses
import math
from pathlib import Path

from rainbow_keras.experiments.folder import RunFolder
from rainbow_keras.experiments.recipe import Recipe
from rainbow_keras.experiments.sweeps.pool import Pool, describe_outcome, finish_all
from rainbow_keras.experiments.sweeps.run_folders import create_missing, unfinished
from rainbow_keras.experiments.tuning.folder import TuningFolder
from rainbow_keras.experiments.tuning.pruning import median_thresholds
from rainbow_keras.experiments.tuning.ranges import Ranges
from rainbow_keras.experiments.tuning.report import FreshScores
from rainbow_keras.experiments.tuning.sampler import suggest
from rainbow_keras.experiments.tuning.trials import MAX_TRIALS, Trial, with_scores
from rainbow_keras.type_aliases import Settings

MAX_FRESH_SEEDS = 100
_TRIALS_PER_FINALIST = 6
_MAX_FINALISTS = 8
_PLAY_OFF_SEED_OFFSETS = (1_001, 1_002)  # from the trials' seed, beyond all fresh seeds
_MAX_TEST_EPISODES = 20  # of a trial, whose test could otherwise take longer than its training


def trial_recipe(base: Recipe, changes: Settings) -> Recipe:
    """The recipe for `base`'s preset with these changes, and with a trial's shorter test."""
    short_test = {"test_episodes": min(base.test_episodes, _MAX_TEST_EPISODES)}
    return Recipe.make(base.preset, short_test | changes)


@dataclasses.dataclass
class Study:
    """One search, in its folder. Each stage skips the runs that the folder holds finished."""

    folder: TuningFolder
    base: Recipe  # the preset with the user's changes
    changes: Settings
    defaults: Settings  # every setting of trial 0
    ranges: Ranges
    pool: Pool
    verbose: int
    _trials: dict[int, Trial] = dataclasses.field(default_factory=dict)  # by their numbers
    _running: dict[Path, int] = dataclasses.field(default_factory=dict)  # numbers, by run folder
    _nb_left: int = 0  # trials that have yet to end

    def run_trials(self, count: int) -> list[Trial]:
        """Trains up to `count` trials on the user's seed, and returns them in order.

        A trial is chosen, and pruned, by the scores of exactly those trials that are `lag` or more
        before it, and it waits for them. So the search does not depend on which run happens to end
        first, and one that was stopped goes on as an unbroken one would have.
        """
        to_do = self._read_trials(count)
        self._nb_left = len(to_do)
        self._say(f"{len(to_do)} trials to do, {count - len(to_do)} finished already.")
        # With a lag of only the pool's size, one slow trial would soon leave the other jobs idle.
        lag = self.pool.size + self.pool.size // 2
        is_exhausted = False
        for number in to_do:
            is_new = number not in self._trials
            if is_new and is_exhausted:
                continue
            last_guide = number - lag
            while self._is_busy(last_guide):
                self._wait_for_a_trial()
            if is_new:
                is_exhausted = not self._create_trial(number, last_guide)
            self._start_trial(number)
        while self._running:
            self._wait_for_a_trial()
        if is_exhausted:
            self._say(f"These {len(self._trials)} trials are all that the ranges allow.")
        return [self._trials[number] for number in sorted(self._trials)]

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

    def _read_trials(self, count: int) -> list[int]:
        """Reads the trials that the folder holds, and returns the numbers of those left to do."""
        to_do = []
        for number in range(count):
            folder = RunFolder(self._folder(number))
            if folder.read_summary():
                self._trials[number] = with_scores(self._read_trial(number), folder.path)
                continue
            to_do.append(number)
            if folder.manifest.exists():
                self._trials[number] = self._read_trial(number)
        return to_do

    def _is_busy(self, last_guide: int) -> bool:
        """Whether the pool is full, or a trial up to `last_guide` has yet to end."""
        numbers = self._running.values()
        return len(numbers) == self.pool.size or any(number <= last_guide for number in numbers)

    def _create_trial(self, number: int, last_guide: int) -> bool:
        """Chooses a trial's settings and creates its folder. Returns False if none are untried."""
        guides = [self._trials[other] for other in sorted(self._trials) if other <= last_guide]
        taken = [trial.settings for trial in self._trials.values()]
        seed = self.base.seed * MAX_TRIALS + number
        settings = suggest(guides, taken, self.ranges, seed) if number > 0 else {}
        if settings is None:
            return False
        try:
            recipe = trial_recipe(self.base, self.changes | settings)
        except (TypeError, ValueError) as error:  # these settings do not go together
            self._end_trial(Trial(number, settings, failure=str(error)))
            return True
        thresholds = median_thresholds(guides, recipe.steps)
        create_missing({self._folder(number): dataclasses.replace(recipe, hurdles=thresholds)})
        self._trials[number] = self._read_trial(number)
        return True

    def _start_trial(self, number: int) -> None:
        """Starts or resumes a trial, if it has a folder."""
        folder = RunFolder(self._folder(number))
        if folder.manifest.exists():
            self.pool.start(folder.path, folder.recipe())
            self._running[folder.path] = number

    def _wait_for_a_trial(self) -> None:
        run, failure = self.pool.next_result()
        trial = self._trials[self._running.pop(run)]
        if failure is None:
            self._end_trial(with_scores(trial, run))
        else:
            self._end_trial(trial._replace(failure=failure))

    def _end_trial(self, trial: Trial) -> None:
        self._trials[trial.number] = trial
        self._nb_left -= 1
        name = f"Trial {trial.number}" if trial.number > 0 else "The defaults"
        settings = ", ".join(f"{key}={value}" for key, value in trial.settings.items())
        outcome = describe_outcome(self._folder(trial.number), trial.failure)
        self._say(f"[{self._nb_left} left] {name}, {settings}: {outcome}")

    def _read_trial(self, number: int) -> Trial:
        used = self.defaults | RunFolder(self._folder(number)).recipe().flat()
        return Trial(number, {key: used[key] for key in self.ranges})

    def _finish(self, recipes: dict[Path, Recipe]) -> dict[Path, str | None]:
        create_missing(recipes)
        return finish_all(self.pool, unfinished(recipes), self.verbose)

    def _folder(self, number: int, seed: int | None = None) -> Path:
        return self.folder.run(number, self.base.seed if seed is None else seed)

    def _test_score(self, number: int, seed: int | None = None) -> float:
        """A run that failed scores minus infinity."""
        summary = RunFolder(self._folder(number, seed)).read_summary()
        return summary["test"]["mean"] if summary else -math.inf

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text, flush=True)
